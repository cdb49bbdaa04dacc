"""Coordinate descent, for a sparse x or a very large working set."""
