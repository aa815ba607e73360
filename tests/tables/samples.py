"""A clean table, and short ways to read tables as the commands do."""

import zipfile
from dataclasses import fields

import numpy as np
import pandas as pd

from swarmsamplers.tables.dataset import read_dataset
from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ColumnRoles, ReadOptions
from swarmsamplers.tables.schema import Schema

generator = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "mix": generator.choice(["dry", "fast set"], 30),
        "cast": pd.date_range("2024-01-05", periods=30, freq="3D"),
        "mass": generator.uniform(900, 5000, 30).round(1),
        "temp": generator.normal(0, 9, 30).round(2),
        "strength": generator.uniform(10, 60, 30).round(3),
    }
)
CSV = CLEAN.to_csv(index=False)
HEADER, _, BODY = CSV.partition("\n")
NUMBERS = CLEAN[["mass", "temp", "strength"]].to_numpy()


def read(path, target="strength", **options):
    roles = {field.name: options.pop(field.name) for field in fields(ColumnRoles) if field.name in options}
    targets = [target] if isinstance(target, str) else target or []
    return read_dataset(path, ColumnRoles(targets, **roles), ReadOptions(**options))


def fitted(dataset):
    """Give the schema that a model trained on all of ``dataset`` would save."""
    return Schema.from_json(Schema.fit(dataset.X, dataset.schema.by_name).to_json())


def matrix(dataset):
    return fitted(dataset).transform(dataset.X)


def new_rows(path, dataset, **options):
    return read_new_rows(path, fitted(dataset), dataset.layout, ReadOptions(**options))


def assert_clean(dataset):
    inputs = CLEAN.drop(columns="strength")
    np.testing.assert_allclose(matrix(dataset), Schema.fit(inputs).transform(inputs))
    np.testing.assert_allclose(dataset.y, CLEAN["strength"])


def open_document(path, rows):
    """Write an OpenDocument sheet from its rows' XML."""
    urn = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<office:document-content xmlns:office="{urn}:office:1.0" xmlns:table="{urn}:table:1.0">'
        f'<table:table table:name="data">{rows}</table:table></office:document-content>'
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", content)


def with_column(**columns):
    return CLEAN.assign(**columns).to_csv(index=False)
