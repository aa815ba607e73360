"""A small file that would unpack to gigabytes gets its result or a refusal, under a cap on memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io

from tests.tables.samples import CLEAN, open_document, read

pytest.importorskip("resource")

READ_UNDER_A_CAP = """
import json, resource, sys
from pathlib import Path
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
from swarmsamplers.tables.dataset import read_dataset
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
results = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        results[path.name] = f"{len(read_dataset(path, ColumnRoles(['strength']), ReadOptions()).y)} rows"
    except ValueError as error:
        results[path.name] = str(error)
print(json.dumps(results))
"""


def workbook(path, sheet, far="XFD1048576"):
    CLEAN.to_excel(path, sheet_name="data", index=False)
    book = openpyxl.load_workbook(path)
    book.create_sheet("spare")["A1"] = "remarks"
    book[sheet][far] = 1
    book.save(path)


def long_texts(path):
    pd.DataFrame({"strength": range(20_000), "x": "LONG"}).to_excel(path, index=False)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"LONG", b"a" * 100_000))


def far_cell_in_open_document(path):
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    open_document(
        path,
        f'<table:table-row>{cell}</table:table-row><table:table-row table:number-rows-repeated="90000"/>'
        f'<table:table-row><table:table-cell table:number-columns-repeated="1000"/>{cell}</table:table-row>',
    )


def parquet(path, column, **options):
    table = pa.table({"x": column, "strength": np.zeros(len(column), np.int8)})
    pyarrow.parquet.write_table(
        table, path, compression="zstd", store_schema=False, row_group_size=len(column), **options
    )


def write_small_files(folder):
    workbook(folder / "unused sheet.xlsx", "spare")
    workbook(folder / "used sheet.xlsx", "data", "ALL150000")
    long_texts(folder / "long text.xlsx")
    far_cell_in_open_document(folder / "far cell.ods")
    parquet(folder / "many rows.parquet", np.zeros(10_000_000, np.int8))
    parquet(folder / "long text.parquet", pa.DictionaryArray.from_arrays([0] * 20_000, ["a" * 100_000]))
    noise = np.random.default_rng(0).bytes(640_000).hex()  # so that the file may unpack to 640 MB
    varied = pa.DictionaryArray.from_arrays([1] + [0] * 20_000, ["a" * 100_000, noise])
    parquet(folder / "varied text.parquet", varied)
    prefixed = pa.chunked_array([pa.array(["a" * 100_000] * 100)] * 200)  # stored as one shared prefix
    parquet(
        folder / "prefixes.parquet", prefixed, use_dictionary=False, column_encoding={"x": "DELTA_BYTE_ARRAY"}
    )
    with gzip.open(folder / "zeros.csv.gz", "wb") as packed:
        packed.write(b"x,strength\n" + b"0,0\n" * 10_000_000)
    scipy.io.savemat(folder / "zeros.mat", {"a": np.zeros((5_000_000, 4), np.int8)}, do_compression=True)
    (folder / "empty lines.csv").write_text("strength" + ",x" * 4000 + "\n" * 60_000 + "1,2")


@pytest.mark.slow
def test_small_files_that_unpack_to_gigabytes(tmp_path):
    write_small_files(tmp_path)
    done = subprocess.run([sys.executable, "-c", READ_UNDER_A_CAP, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert {name: said for name, said in results.items() if "past the limit" not in said} == {}


def test_a_sheet_is_stopped_at_the_limit_without_any_cap(tmp_path):
    workbook(path := tmp_path / "book.xlsx", "spare", "ALL20000")  # 640 MB, which the system would grant
    with pytest.raises(ValueError, match=r"unpacks past the limit of 251 MB.*--sheet"):
        read(path)
    assert len(read(path, sheet="data").y) == 30
