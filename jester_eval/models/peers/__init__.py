"""Adapters for other libraries, and copies of other tools' and papers' definitions, to compare against."""
