"""Properties of generated tables in many spellings."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsamplers.tables.new_rows import read_new_rows
from swarmsamplers.tables.options import ReadOptions
from tests.tables.samples import fitted, matrix, read

LABELS = [["oak", "ash", "red pine"], ["EU", "NA", "-"], ["42.5R", "42.5", "32.5R"], ["1988F1", "1989F1"]]
NUMBER_SPELLINGS = ["{:.2f}", "{:,.2f}", "{:.2f} kg", "${:,.2f}", "{:.5e}", " {:.2f} "]
DATE_SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d %b %Y"]
TIME_SPELLINGS = ["%H:%M:%S", "%H:%M", "%I:%M %p"]
DOUBTS = ("--decimal point or --decimal comma", "--dates dmy or --dates mdy")


@st.composite
def spelled_tables(draw):
    """Give a table of values, the same in text, how to save that, and the options that settle any doubt."""
    generator, rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(24, 40))
    stamps = pd.Timestamp("2023-01-01") + pd.to_timedelta(generator.integers(0, 10**6, rows), "min")
    clean = pd.DataFrame(
        {
            "kind": generator.choice(draw(st.sampled_from(LABELS)), rows),
            "day": stamps.normalize()[np.arange(rows) % draw(st.sampled_from([rows, 2]))],
            "clock": stamps.time,
            "mass": generator.integers(-(10**5), 9 * 10**5, rows) / 100,
            "count": generator.integers(1, 9000, rows),
            "y": generator.integers(100, 9000, rows) / 100,
        }
    )
    clean.loc[generator.choice(rows, draw(st.integers(0, 3))), "mass"] = np.nan
    marks = str.maketrans(draw(st.sampled_from([{}, {",": ".", ".": ","}, {",": " ", ".": ","}])))
    gap, time = (
        draw(st.sampled_from(["", "NA", "n/a", "-", "-999", "-999.0"])),
        draw(st.sampled_from(TIME_SPELLINGS)),
    )
    number, count = draw(st.sampled_from(NUMBER_SPELLINGS)), draw(st.sampled_from(["{}", "{:,}"]))
    text = clean.assign(
        day=clean["day"].dt.strftime(date := draw(st.sampled_from(DATE_SPELLINGS))),
        clock=[clock.strftime(time) for clock in clean["clock"]],
        mass=[(gap if np.isnan(mass) else number.format(mass)).translate(marks) for mass in clean["mass"]],
        count=[count.format(value).translate(marks) for value in clean["count"]],
        y=[f"{value:.2f}".translate(marks) for value in clean["y"]],
    )
    if draw(st.booleans()):
        text = text.rename(columns={"y": "Y "})
    form = {
        "separator": draw(st.sampled_from([",", ";", "\t", "|", "xlsx"])),
        "above": draw(st.sampled_from(["", "Spring tests\n\n", "# by the lab\n"])),
        "below": draw(st.sampled_from(["", "\n\n", "\nSource: the lab\n"])),
    }
    stated = {"decimal": "comma" if marks else "point", "dates": "mdy" if date.startswith("%m") else "dmy"}
    return clean, text, form, stated


def saved(text, folder, separator, above, below):
    if separator == "xlsx":
        text.to_excel(path := Path(folder, "table.xlsx"), index=False)
        return path, pd.read_excel(path, dtype=str, engine="calamine")
    (path := Path(folder, "table.csv")).write_text(above + text.to_csv(index=False, sep=separator) + below)
    return path, pd.read_csv(path, sep=separator, skiprows=above.count("\n"), nrows=len(text), dtype=str)


def test_a_percentage_with_an_exponent_is_a_hundredth_too(file):
    rows = "".join(f"{cell},{row}\n" for row, cell in enumerate(["0.05%", "5E-02%", "1.2e1%", "-12%"] * 6))
    np.testing.assert_allclose(matrix(read(file("share,y\n" + rows), "y"))[:4, 0], [5e-4, 5e-4, 0.12, -0.12])


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(spelled_tables())
def test_every_spelling_reads_as_the_clean_table_in_training_in_predict_and_in_python(drawn):
    clean, text, form, stated = drawn
    with tempfile.TemporaryDirectory() as folder:
        clean.to_parquet(reference := Path(folder, "clean.parquet"))
        path, by_pandas = saved(text, folder, **form)
        try:
            dataset = read(path, "y", missing=["-999"])
        except ValueError as error:
            # A stop is right only if the options that it names lead to the clean table.
            if not any(doubt in str(error) for doubt in DOUBTS):
                raise
            dataset = read(path, "y", missing=["-999"], **stated)
        expected = read(reference, "y")
        np.testing.assert_array_equal(dataset.y, expected.y)
        schema, values = fitted(dataset), matrix(expected)
        np.testing.assert_array_equal(schema.transform(dataset.X), values)
        with warnings.catch_warnings(action="error"):  # no unseen label, and nothing out of range
            for table in (read_new_rows(path, schema, dataset.layout, ReadOptions()).X, by_pandas):
                np.testing.assert_array_equal(schema.transform(table, warn=True), values)
