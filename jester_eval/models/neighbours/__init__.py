"""Collaborative filtering by the nearest users or the nearest items."""
