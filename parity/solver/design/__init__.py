"""Products with the standardised predictors."""
