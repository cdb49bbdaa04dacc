"""What standardize, lambda and the response's scale do to the coefficients."""
