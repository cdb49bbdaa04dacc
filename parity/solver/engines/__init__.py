"""Solving a block of lambdas with a Hessian, or a whole ridge path."""
