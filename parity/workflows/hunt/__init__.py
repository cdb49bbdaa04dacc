"""Searching random problems for a discrepancy: draw, screen, confirm, shrink, write."""
