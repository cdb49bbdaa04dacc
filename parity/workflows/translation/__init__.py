"""The Python code that `parity translate` prints."""
