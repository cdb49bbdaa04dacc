"""The errors that users see. The command prints the message and exits with `status`."""


class ParityError(Exception):
    status = 2


class InputError(ParityError, ValueError):
    """Bad data, settings or files. The message names the column, argument or line."""


class SolverError(ParityError, ArithmeticError):
    """The solver could not certify an optimum."""


class OracleUnavailable(ParityError, RuntimeError):
    """R glmnet is needed and cannot be run. The message gives the remedy."""

    status = 3
