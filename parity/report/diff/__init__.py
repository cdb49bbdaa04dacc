"""The report of `parity diff`."""
