"""Numeric routines that several models share. All work in blocks of bounded size."""
