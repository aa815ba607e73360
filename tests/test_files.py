import resource
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmsamplers._files import DamagedFile, read_document, write_document, write_text

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from("abc"), JSON), st.booleans())
def test_a_document_reads_back_as_it_was_written(tmp_path_factory, content, one_line):
    path = tmp_path_factory.getbasetemp() / "document.json"
    write_document(path, "note", content, one_line=one_line)
    assert read_document(path, "note") == content


def test_the_reader_learns_the_version_and_refuses_a_newer_one(tmp_path):
    write_document(path := tmp_path / "a", "note", {"n": np.int64(1)}, version=2)
    assert read_document(path, "note", version=3).version == 2
    with pytest.raises(ValueError, match="version 2, newer than 1"):
        read_document(path, "note")


@pytest.mark.parametrize(
    ("old", "new"), [("12.5", "12.6"), ("note", "model"), ("sha256", "sha"), ('"version": 1', '"version": 0')]
)
def test_a_changed_document_is_refused(tmp_path, old, new):
    write_document(path := tmp_path / "a", "note", {"n": 12.5})
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(DamagedFile, match=str(path)):
        read_document(path, "note")


def test_a_write_that_runs_out_of_room_names_the_file_and_keeps_the_old_one(tmp_path):
    write_text(path := tmp_path / "a", "old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN  # as Python sets it, so the write just fails
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match=str(path)):
            write_text(path, "x" * 2**21)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
