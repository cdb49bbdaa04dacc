"""The mathematics of a glmnet fit, in plain NumPy: problem, objective and certificate."""
