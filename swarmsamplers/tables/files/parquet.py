"""Reads a Parquet file, keeping each column's own type."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from swarmsamplers.tables import limits

_BATCH_ROWS = 1 << 20


def read_parquet(path: Path) -> pd.DataFrame:
    """Read all rows. A named pandas index becomes columns."""
    size = path.stat().st_size
    with pyarrow.parquet.ParquetFile(path) as file:
        metadata = file.metadata
        groups = [metadata.row_group(group) for group in range(metadata.num_row_groups)]
        chunks = [[group.column(column) for column in range(group.num_columns)] for group in groups]
        limits.check_shape(metadata.num_rows, metadata.num_columns, size)
        limits.check_unpacked(
            sum(max(8 * c.num_values, c.total_uncompressed_size) for g in chunks for c in g), size
        )
        # A text is stored once however often it repeats, so only reading shows its size. No text is longer
        # than its column's part of the file, which bounds the rows that are safe to read at a time.
        longest_row = max(
            (
                sum(c.total_uncompressed_size for c in group if "BYTE_ARRAY" in c.physical_type)
                for group in chunks
            ),
            default=0,
        )
        rows = min(_BATCH_ROWS, max(1, limits.most_unpacked(size) // (longest_row + 1)))
        batches, unpacked = [], 0
        for batch in file.iter_batches(rows, use_threads=False):
            limits.check_unpacked(unpacked := unpacked + batch.nbytes, size)
            batches.append(batch)
        table = pa.Table.from_batches(batches, file.schema_arrow).to_pandas(types_mapper=pd.ArrowDtype)
    return table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
