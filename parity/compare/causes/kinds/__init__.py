"""The causes, one to a module. Only `catalogue` imports them."""
