"""Minimising a quadratic plus the penalty."""
