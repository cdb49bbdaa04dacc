"""Two fitted models, compared with each other. Start at `pair.py`, then `verdict.py`."""
