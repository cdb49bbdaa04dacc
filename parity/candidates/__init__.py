"""The calling convention, and the processes that host implementations."""
