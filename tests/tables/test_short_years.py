"""Years of two digits give the right dates, or a message that names the doubt."""

import pandas as pd
import pytest

from tests.tables.samples import CLEAN, CSV, new_rows, read, with_column

ACROSS_THE_TURN = pd.date_range("1955", periods=30, freq="YS")


@pytest.mark.parametrize(("start", "stated"), [("1999-03", None), ("2010-01", "dmy")])
def test_a_spreadsheets_months_are_dates(file, start, stated):
    months = pd.date_range(start, periods=30, freq="MS")
    dataset = read(file(with_column(cast=months.strftime("%b-%y"))), time="cast", dates=stated)
    assert dataset.X["cast"].tolist() == months.tolist()
    later = new_rows(file("mix,cast,mass,temp\ndry,SEP-21,1000,1\n"), dataset)
    assert later.X["cast"].tolist() == [pd.Timestamp("2021-09")]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (CLEAN["cast"].dt.strftime("%b-%d"), "a year or in a day.*--dates dmy"),
        (ACROSS_THE_TURN.strftime("%d.%m.%y"), "leaves its century open"),
        (ACROSS_THE_TURN.strftime("%b-%y"), "leaves its century open"),
    ],
)
def test_a_doubtful_year_is_refused(file, cells, message):
    with pytest.raises(ValueError, match=message):
        read(path := file(with_column(cast=cells)))
    assert read(path, category=["cast"]).kinds["cast"] == "category"


@pytest.mark.parametrize("spelling", ["%d.%m.%y", "%d/%m/%y %H:%M", "%d-%b-%y", "%a, %d %B %y", "%b-%y"])
def test_the_century_does_not_depend_on_today(file, spelling):
    dates = pd.Series(pd.to_datetime(["1969-02-01", "1975-03-01", "2000-04-01", "2068-05-01"]))
    text = CLEAN[:4].assign(cast=dates.dt.strftime(spelling)).to_csv(index=False)
    dataset = read(file(CSV))
    assert new_rows(file(text), dataset, dates="dmy").X["cast"].tolist() == dates.tolist()


def test_a_label_that_begins_like_a_month_stays_one(file):
    assert read(file(with_column(mix=["Marker-12", "Junction-45"] * 15))).kinds["mix"] == "category"
