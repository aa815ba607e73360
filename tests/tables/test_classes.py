"""Which targets are classes, and how their labels are read."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmsamplers.tables.dataset import read_dataset
from swarmsamplers.tables.options import ColumnRoles, ReadOptions


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("classes") / "table.csv"

    def dataset(labels, missing=(), **roles):
        y = np.resize(np.array(labels, object), 60)
        pd.DataFrame({"x": np.sin(np.arange(60)), "z": np.cos(np.arange(60)), "y": y}).to_csv(
            path, index=False
        )
        return read_dataset(path, ColumnRoles(target=["y"], **roles), ReadOptions(missing=missing))

    return dataset


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["oak", "ash", "elm"], ["ash", "elm", "oak"]),
        (["TRUE", "FALSE"], ["FALSE", "TRUE"]),
        (["True", "False"], [False, True]),
        (["10", "2"], [2, 10]),
        (["1.0", "0.0"], [0.0, 1.0]),
        (["0.50", "1.25"], ["0.50", "1.25"]),
        (["1", "1", "1.0", "0", "NA"], [0, 1]),
        (["-1", "1", "-1.0", "-1.0", "1.0", "+1"], [-1, 1]),
        (["0", "1", "0,0", "1,0"], [0, 1]),
        (["yes", "yes", "YES", " no", "NA", ""], ["no", "yes"]),
        (["oak", "ash", "?", "#N/A"], ["ash", "oak"]),
        (["oak"] * 29 + ["Oak"] + ["ash"] * 30, ["ash", "oak"]),
    ],
)
def test_text_booleans_and_two_values_are_classified(read, labels, classes):
    dataset = read(labels)
    assert list(map(repr, dataset.classes)) == list(map(repr, classes))
    assert any("is classified" in note for note in dataset.notes)
    assert len(dataset.y) == 60 * np.mean([label not in ("NA", "", "?", "#N/A") for label in labels])


def test_other_numbers_are_regressed_unless_told_otherwise(read):
    assert "--task classification" in read([1, 2, 3]).notes[0]
    assert (read([1, 2, 3]).classes, read([1, 2, 3], task="classification").classes) == ([], [1, 2, 3])
    assert read([0, 1], task="regression").written_y[:2].tolist() == [0.0, 1.0]
    assert not read(np.arange(60) % 17).notes


@pytest.mark.parametrize("numbers", [[0, 1], [1, 2, 3], np.linspace(0, 9, 58)])
def test_numbers_with_a_stray_word_are_an_error(read, numbers):
    with pytest.raises(ValueError, match=r"must be numeric.*'pending'"):
        read([*np.resize(numbers, 58), "pending", "pending"])


@pytest.mark.parametrize(("numbers", "task"), [([5], None), ([1, 2, 3], "classification")])
def test_a_stray_word_is_a_class_only_if_declared(read, numbers, task):
    labels = [*np.resize(numbers, 57), *["more"] * 3]
    with pytest.raises(ValueError, match=r"--category 'y'.*--missing=more"):
        read(labels, task=task)
    assert read(labels, category=["y"]).classes == [*map(str, numbers), "more"]


def test_the_words_of_dropped_rows_are_named(read):
    assert "Dropped 20 row(s) with no target. That includes 'None'." in read(["yes", "no", "None"]).notes


def test_times_of_day_can_be_classes(read):
    with pytest.raises(ValueError, match=r"--times hm.*--task classification"):
        read(slots := ["08:00", "12:00", "18:00"])
    assert read(slots, task="classification").classes == slots


@pytest.mark.parametrize(
    "labels", [["mild", "severe", "None"], ["het", "hom", "null"], ["EU", "AS", "NA"], ["+", "++", "-"]]
)
def test_a_word_that_may_be_a_class_or_a_gap_must_be_settled(read, labels):
    with pytest.raises(ValueError, match=f"--category 'y'.*--missing={labels[-1]}"):
        read(labels)
    assert read(labels, category=["y"]).classes == sorted(labels)
    assert read(labels, missing=labels[-1:]).classes == sorted(labels[:-1])


def test_two_common_spellings_must_be_settled(read):
    with pytest.raises(ValueError, match="both 'AA' and 'Aa'"):
        read(["AA", "Aa", "aa"])
    assert read(["AA", "Aa", "aa"], category=["y"]).classes == ["AA", "Aa", "aa"]
    with pytest.raises(ValueError, match="both '01' and '1'"):
        read(["1", "01", "10"])
    with pytest.raises(ValueError, match=r"both '0.5' and '0.50'"):
        read(["0.5", "0.50", "1.5"])
    with pytest.raises(ValueError, match="both '0' and 'FALSE'"):
        read(["TRUE", "FALSE"] * 14 + ["1", "0"])


def test_a_single_class_is_named(read):
    with pytest.raises(ValueError, match="only one class, 'oak'"):
        read(["oak"])


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.text('bcé漢1 ,;"=', max_size=5).map("k{}k".format), min_size=2, max_size=6, unique=True))
def test_any_words_come_back_as_written(read, labels):
    assert read(labels).written_y.tolist() == np.resize(labels, 60).tolist()
