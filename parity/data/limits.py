"""How large input may be. Each limit is checked before the memory that it guards is taken."""

from parity.errors import InputError

#: The size of a table's file, and of a compressed file's content.
MAX_BYTES = 500_000_000
#: The entries of a table, and of the matrix that dummies expand it to: 400 MB as floats.
MAX_CELLS = 50_000_000
MAX_COLUMNS = 100_000
MAX_SUITE_BYTES = 1_000_000
#: The cases of one run, counted before any grid is expanded.
MAX_CASES = 100_000


def require_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it holds more than the limit of {MAX_BYTES // 10**6} MB")


def require_shape(what: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns, past the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{what} has {rows:,} rows and {columns:,} columns, "
            f"past the limit of {MAX_CELLS:,} entries"
        )
