"""Reads a Parquet file, keeping each column's own type."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from swarmsamplers.tables import limits


def read_parquet(path: Path) -> pd.DataFrame:
    """Read all rows. A named pandas index becomes columns."""
    _check_size(path)
    table = pd.read_parquet(path, dtype_backend="pyarrow", partitioning=None, use_threads=False)
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    for column in (pq.read_schema(path).pandas_metadata or {}).get("columns", ()):
        if (name := column["name"]) not in table or "dictionary" in str(table[name].dtype):
            continue
        if column["numpy_type"].startswith("period"):
            table[name] = pa.array(table[name]).to_pandas()
        elif column["pandas_type"] == "categorical":  # Arrow restores only the categories that are text
            table[name] = table[name].astype("category")
    return table


def _check_size(path: Path) -> None:
    size, metadata = path.stat().st_size, pq.read_metadata(path)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(column) for group in groups for column in range(group.num_columns)]
    limits.check_shape(metadata.num_rows, metadata.num_columns, size)
    limits.check_unpacked(sum(max(8 * c.num_values, c.total_uncompressed_size) for c in chunks), size)
    # Repeated text is stored once, so its full size shows only when it is read. Dictionary-encoded columns
    # are measured without decoding them. Prefix-compressed (DELTA_BYTE_ARRAY) ones must be decoded, but no
    # string is longer than its column chunk, which gives a safe batch size.
    texts = [chunk for chunk in chunks if "BYTE_ARRAY" in chunk.physical_type]
    coded = [c.path_in_schema for c in texts if c.has_dictionary_page and c.physical_type == "BYTE_ARRAY"]
    longest = sum(c.total_uncompressed_size for c in texts if "DELTA_BYTE_ARRAY" in c.encodings)
    rows, unpacked = max(1, limits.most_unpacked(size) // (8 * longest + 1000)), 0
    with pq.ParquetFile(path, read_dictionary=coded) as file:
        for batch in file.iter_batches(rows, columns=[*{c.path_in_schema for c in texts}], use_threads=False):
            limits.check_unpacked(unpacked := unpacked + _decoded_size(batch.to_struct_array()), size)


def _decoded_size(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if pa.types.is_struct(array.type):
        return sum(map(_decoded_size, array.flatten()))
    return _decoded_size(array.values) if pa.types.is_nested(array.type) else array.nbytes
