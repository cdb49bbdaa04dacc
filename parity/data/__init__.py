"""Tables to design matrices, and suites to cases."""
