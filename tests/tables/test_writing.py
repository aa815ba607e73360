"""Every table that is written gives its cells back, and a write that fails leaves nothing behind."""

import csv
import re
import resource
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from swarmsamplers._files import remove_scratch
from swarmsamplers.tables.files.writer import write_csv, write_workbook
from tests.tables.samples import CLEAN, CSV, new_rows, read

TEXTS = st.text(
    st.sampled_from("\r\n\t\0\x1b\ufeff\"',;|=+-@ a1<r>_x") | st.characters(codec="utf-8"), min_size=1
)
TABLES = st.lists(st.tuples(TEXTS, TEXTS), min_size=2, max_size=4)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(TABLES, st.sampled_from(",;\t|"))
@example([("a", "b"), ("x\r=1+1", "\r@A1")], ",")
def test_any_cell_comes_back_from_csv_as_one_cell_that_is_no_formula(tmp_path_factory, rows, separator):
    write_csv(
        path := tmp_path_factory.getbasetemp() / "a.csv", pd.DataFrame(rows[1:], None, rows[0]), separator
    )
    with path.open(encoding="utf-8-sig", newline="") as file:
        found = list(csv.reader(file, delimiter=separator))
    for row, written in zip(rows, found, strict=True):
        for cell, back in zip(row, written, strict=True):
            assert back in (cell, f"'{cell}")
            assert not re.match(r"[ \t\r\n]*([=@]|[-+]a)", back)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(TABLES)
@example([("a", "b"), ("x\r=1+1", "<r>_x000D_\x1b</r>")])
def test_any_cell_comes_back_from_a_workbook(tmp_path_factory, rows):
    write_workbook(path := tmp_path_factory.getbasetemp() / "a.xlsx", pd.DataFrame(rows[1:], None, rows[0]))
    sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == list(map(list, rows))


@pytest.mark.parametrize(
    ("name", "cell", "marked"), [("a", "b", False), ("温度", "b", True), ("a", "é", True)]
)
def test_only_text_beyond_ascii_gets_a_byte_order_mark(tmp_path, name, cell, marked):
    write_csv(path := tmp_path / "a.csv", table := pd.DataFrame({name: [cell], "x": [-0.5]}))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf") == marked
    assert pd.read_csv(path).to_dict() == table.to_dict()


@pytest.mark.parametrize("room", [1000, 20_000, 3_000_000])
def test_a_full_disk_under_a_workbook_is_one_error_and_leaves_no_rows(tmp_path, monkeypatch, room):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(room // 1000, 25)))
    write_workbook(path := tmp_path / "a.xlsx", CLEAN[:1])
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(OSError, match=rf"File too large: '{path}'"):
            write_workbook(path, table)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [before]


KILLED = """
import os, sys
from swarmsamplers._files import atomic_path
with atomic_path(sys.argv[1]) as one, atomic_path(sys.argv[2]) as other:
    one.write_text("rows"), other.write_text("rows"), os._exit(9)
"""


def test_a_rerun_removes_what_a_killed_run_left_of_its_own_file(tmp_path, file):
    (folder := tmp_path / "out").mkdir()
    subprocess.run([sys.executable, "-c", KILLED, folder / "a.xlsx", folder / "b.csv"])
    assert len(list(folder.glob(".*"))) == 2
    new_rows(file(CSV), read(file(CSV))).write(folder / "a.xlsx", {})
    assert len(list(folder.glob(".*"))) == 1
    (folder / ".notes.tmp").touch()
    remove_scratch(tmp_path)
    assert sorted(path.name for path in folder.iterdir()) == [".notes.tmp", "a.xlsx"]
