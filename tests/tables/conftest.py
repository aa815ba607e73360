import pytest


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8", name="table.csv"):
        (path := tmp_path / name).write_bytes(text.encode(encoding))
        return path

    return write
