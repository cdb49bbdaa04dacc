"""R glmnet, live or recorded."""
