"""The exact Python solver."""
