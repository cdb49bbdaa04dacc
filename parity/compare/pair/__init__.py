"""Two fitted models, compared with each other. Start at `verdict.py`."""
