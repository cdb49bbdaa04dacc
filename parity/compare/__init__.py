"""Verdicts and their causes."""
