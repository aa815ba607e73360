"""The largest tables that are read. Each limit is checked before the memory is spent."""

MAX_BYTES = 2_000_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_EXPANSION = 1_000
"""A table in memory may be this many times as large as its file. Real data never compresses so well."""

_ALWAYS_FINE = 50_000_000  # bytes


def check_bytes(size: int) -> None:
    """Refuse a file that is too large."""
    if size > MAX_BYTES:
        raise ValueError(f"its {size / 1e9:.1f} GB are past the limit of {MAX_BYTES / 1e9:g} GB; take a part")


def check_shape(rows: int, columns: int, file_size: int) -> None:
    """Refuse a table that is too large, in itself or for the file that it comes from."""
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has {columns:,} columns, past the limit of {MAX_COLUMNS:,}; is it transposed?")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"it has {rows * columns:,} cells, past the limit of {MAX_CELLS:,}; use a sample")
    check_unpacked(8 * rows * columns, file_size)


def most_unpacked(file_size: int) -> int:
    """Give the bytes that a file of this size may take in memory."""
    return min(max(_ALWAYS_FINE, MAX_EXPANSION * file_size), 2 * MAX_BYTES)


def most_for_workbook(file_size: int) -> int:
    """Give the bytes that the parser of a workbook may take. Real sheets stay far below that."""
    return min(250_000_000 + 200 * file_size, 4 * MAX_BYTES)


def check_unpacked(size: int, file_size: int) -> None:
    """Refuse a file that unpacks to too much."""
    if size > (most := most_unpacked(file_size)):
        raise ValueError(
            f"its {file_size:,} bytes unpack to {size / 1e6:,.0f} MB or more, past the limit of "
            f"{most / 1e6:,.0f} MB for a file of that size; drop repeated and empty rows, or use a sample"
        )
