"""Fitted models from R, from scikit-learn and from coefficient files, as functions of a table."""
