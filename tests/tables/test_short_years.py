"""Years of two digits give the right dates, or a message that names the doubt."""

import datetime

import pandas as pd
import pytest

from tests.tables.samples import CLEAN, new_rows, read, with_column

# Two-digit years up to 49 years ahead are read as the future, and later ones as the past.
ACROSS_THE_TURN = pd.date_range(f"{datetime.date.today().year - 60}", periods=30, freq="YS")


@pytest.mark.parametrize(("start", "step"), [("1999-03", "MS"), ("2010-01", "MS"), ("2011-01", "QS")])
def test_a_spreadsheets_months_are_dates(file, start, step):
    months = pd.date_range(start, periods=30, freq=step)
    dataset = read(file(with_column(cast=months.strftime("%b-%y"))), time="cast")
    assert dataset.X["cast"].tolist() == months.tolist()
    later = new_rows(file("mix,cast,mass,temp\ndry,SEP-21,1000,1\n"), dataset)
    assert later.X["cast"].tolist() == [pd.Timestamp("2021-09")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (CLEAN["cast"].dt.strftime("%b-%d"), "a year or in a day"),
        (ACROSS_THE_TURN.strftime("%d.%m.%y"), "leaves its century open"),
        (ACROSS_THE_TURN.strftime("%b-%y"), "leaves its century open"),
    ],
)
def test_a_doubtful_year_is_refused(file, cells, message):
    with pytest.raises(ValueError, match=message):
        read(path := file(with_column(cast=cells)))
    assert read(path, category=["cast"]).kinds["cast"] == "category"


def test_a_label_that_begins_like_a_month_stays_one(file):
    assert read(file(with_column(mix=["Marker-12", "Junction-45"] * 15))).kinds["mix"] == "category"
