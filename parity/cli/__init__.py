"""The parity command: one file per subcommand."""
