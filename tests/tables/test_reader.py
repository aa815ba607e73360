"""A file as people really save it reads like the clean one, or gets a message that names the cause."""

import numpy as np
import pandas as pd
import pytest
import scipy.io

from swarmsamplers.tables.limits import MAX_BYTES
from tests.tables.samples import BODY, CLEAN, CSV, HEADER, NUMBERS, assert_clean, fitted, read, with_column


def respelt(column, spelling, **options):
    return CLEAN.assign(**{column: CLEAN[column].map(spelling)}).to_csv(index=False, **options)


TEXTS = {
    "clean": CSV,
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bars": CLEAN.to_csv(index=False, sep="|"),
    "spaces": CLEAN.to_csv(index=False, sep=" "),
    "padding": CSV.replace(",", ", "),
    "old Mac lines": CSV.replace("\n", "\r"),
    "Windows lines": f"Title\n\n{CSV}\n".replace("\n", "\r\n"),
    "mixed line ends": CSV.replace("\n", "\r\n", 9),
    "a long preamble without marks": "The strength of each cast was tested\n" * 40 + CSV,
    "decimal comma": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal comma": CLEAN.to_csv(index=False, decimal=","),
    "thousands commas": respelt("mass", "{:,}".format),
    "thousands points": respelt(
        "mass", lambda v: f"{v:_}".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "units in cells": respelt("mass", "{} kg".format),
    "currency": respelt("mass", "${:,}".format),
    "percent": respelt("temp", "{:.0%}".format),
    "accountants' minus": respelt("temp", lambda v: f"({-v})" if v < 0 else v),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%Y"),
    "title": f"Tests of strength, spring\n\n{CSV}",
    "separator line": f"sep=,\n{CSV}",
    "export details": f"Exported,today\nTarget,strength\n,,,,\n{CSV}",
    "units row": f"{HEADER}\n,,kg,°C,MPa\n{BODY}",
    "totals and footer": f"{CSV}Total,,9000,1,900\nAverage,,300,0,30\n\nSource: the lab\n",
    "unlabelled sum": f"{CSV},,,,{NUMBERS[:, 2].sum():.3f}\n",
    "average alone": f"{CSV}Average,,,,{NUMBERS[:, 2].mean():.1f}\n\nSource: the lab\n",
    "sums and means": f"{CSV}all,,{','.join(map(str, NUMBERS.sum(0)))}\n"
    f",,{','.join(map(str, NUMBERS.mean(0)))}",
    "sum with a decimal comma": CLEAN.to_csv(index=False, sep=";", decimal=",")
    + f";;{NUMBERS[:, 0].sum():.1f};;{NUMBERS[:, 2].sum():.2f}".replace(".", ","),
    "a target alone": f"{CSV},,,,12345\n",
    "empty rows": f"{HEADER}\n\n{BODY},,,,\n,,,,\n",
    "trailing separator": CSV.replace("\n", ",\n"),
    "capitals": f"{HEADER.upper()}\n{BODY}",
    "pandas index": CLEAN.to_csv(),
    "quotes after padding": CLEAN.to_csv(index=False, quoting=1).replace(",", ", "),
    "comments": f"# The strength, by mix, of each cast, in MPa, at 28 days\n#\n{CSV}# end, at 5\n",
    "a long preamble": "# a remark on strength\n" * 300 + CSV,
    "a commented header": f"# {CLEAN.to_csv(index=False, sep=' ')}",
    "two blocks": "North\n{0}\n{1}\nSouth\n{0}\n{2}".format(
        HEADER, *(CLEAN[rows].to_csv(index=False, header=False) for rows in (slice(12), slice(12, None)))
    ),
    "statistics below": CSV
    + CLEAN.iloc[:, 2:]
    .agg(["min", "max", "mean", "std"])
    .round(2)
    .assign(cast="")[CLEAN.columns[1:]]
    .to_csv(header=False),
    "subtotals": HEADER
    + "".join(
        f"\n{CLEAN[rows].to_csv(index=False, header=False)}"
        f"Subtotal,,{','.join(map(str, NUMBERS[rows].sum(0)))}"
        for rows in (slice(12), slice(12, 13), slice(13, None))
    ),
    "R's write.table": CLEAN.to_csv(sep=" ", index_label=False),
    "pandas' describe": CSV
    + CLEAN.iloc[:, 2:].describe().round(3).assign(cast="")[CLEAN.columns[1:]].to_csv(header=False),
    "means of blocks": HEADER
    + "".join(
        f"\n{CLEAN[rows].to_csv(index=False, header=False)}Mean,,{','.join(map(str, NUMBERS[rows].mean(0)))}"
        for rows in (slice(3), slice(3, None))
    ),
    "a minimum alone": f"{CSV}Min,2024-01-05,{','.join(map(str, NUMBERS.min(0)))}\n",
    "a total without gaps": f"{CSV}Total,2024-01-05,90000,1,900\n",
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_files(file, name):
    assert_clean(read(file(TEXTS[name])))


@pytest.mark.parametrize(
    ("encoding", "target"),
    [("utf-8-sig", "Stärke"), ("utf-16", "强度"), ("cp1252", "Résistance à 20 °C"), ("gbk", "抗压强度(MPa)")],
)
def test_encodings(file, encoding, target):
    dataset = read(file(CSV.replace("strength", target), encoding), target=target)
    assert_clean(dataset)
    assert dataset.target == target


def test_another_encoding_can_be_named(file):
    path = file(CSV.replace("strength", "Прочность"), "cp1251")
    with pytest.raises(ValueError, match="--encoding"):
        read(path, target="Прочность")
    assert_clean(read(path, encoding="cp1251", target="Прочность"))


def test_a_workbook_with_notes_and_an_offset_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"column": CLEAN.columns, "meaning": "see the lab"}).to_excel(book, sheet_name="notes")
        CLEAN.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    assert_clean(read(path))
    with pytest.raises(ValueError, match="no sheet 'Data2'"):
        read(path, sheet="Data2")


def test_parquet(tmp_path):
    CLEAN.set_index("mix").to_parquet(tmp_path / "table.parquet")
    assert_clean(read(tmp_path / "table.parquet"))


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.csv", lambda path: np.savetxt(path, NUMBERS, delimiter=",")),
        ("a.txt", lambda path: np.savetxt(path, NUMBERS, "%16.7e", delimiter="")),
        (
            "a.csv",
            lambda path: pd.DataFrame(NUMBERS).to_csv(path, sep=";", decimal=",", header=False, index=False),
        ),
        (
            "a.txt",
            lambda path: pd.DataFrame(NUMBERS).to_csv(path, sep=" ", decimal=",", header=False, index=False),
        ),
        ("a.xlsx", lambda path: pd.DataFrame(NUMBERS).to_excel(path, header=False, index=False)),
        ("a.mat", lambda path: scipy.io.savemat(path, {"data": NUMBERS, "n": 30, "by": "the lab"})),
        ("a.mat", lambda path: scipy.io.savemat(path, {"y": NUMBERS[:, 2], "X": NUMBERS[:, :2]})),
    ],
)
def test_headerless_numbers_have_the_target_last(tmp_path, name, save):
    save(tmp_path / name)
    dataset = read(tmp_path / name, target=None)
    np.testing.assert_allclose(np.column_stack([dataset.X, dataset.y]), NUMBERS)


def test_a_stated_decimal_comma_makes_points_thousands(file):
    text = "x\tstrength\n" + "".join(f"{i % 7}\t1.{i:03}\n" for i in range(30))
    assert read(file(text), decimal="comma").y.tolist() == list(range(1000, 1030))


def test_a_thousands_comma_alone_is_in_doubt_between_commas_too(file):
    path = file("x,strength\n" + "".join(f'{i % 7},"1,{i:03}"\n' for i in range(30)))
    with pytest.raises(ValueError, match="--decimal point or --decimal comma"):
        read(path)
    assert read(path, decimal="point").y.tolist() == list(range(1000, 1030))


def test_a_closing_centre_point_and_an_average_grade_are_data(file):
    rows = "".join(f"good,{a},{b},{a + b}\n" for a in range(5) for b in range(5))
    assert len(read(file(f"grade,a,b,strength\n{rows}good,2,2,4\nAverage,1,3,7\n")).y) == 27


def test_blank_rows_stay_where_they_are_common(file):
    assert len(read(file(CLEAN[["strength"]].assign(tick=["x", ""] * 15).to_csv(index=False))).y) == 30


@pytest.mark.parametrize(
    ("labels", "options", "kept"),
    [
        (["EU", "NA", "-"], {}, ["-", "EU", "NA"]),
        (["1", "NA", "-"], {"category": ["mix"]}, ["-", "1", "NA"]),
        (["EU", "NA", "-"], {"missing": ["-"]}, ["EU", "NA"]),
    ],
)
def test_na_and_a_dash_can_be_labels(file, labels, options, kept):
    dataset = read(file(CLEAN.assign(mix=[*labels, "", ""] * 6).to_csv(index=False)), **options)
    assert fitted(dataset).columns[0].categories == kept


def test_a_named_count_is_learnt_from(file):
    assert read(file(with_column(day=range(1, 31)))).kinds["day"] == "number"


@pytest.mark.parametrize("target", [np.arange(30) ** 2, -(np.arange(30) // 2), np.repeat([*"bca"], 10)])
def test_a_count_in_the_order_of_the_target_is_a_doubt(file, target):
    table = CLEAN.assign(plant=range(1, 31), strength=target).sample(frac=1, random_state=0)
    path = file(table.to_csv(index=False))
    with pytest.raises(ValueError, match="'plant' counts the rows in the order of the target"):
        read(path)
    assert read(path, ignore=["plant"]).kinds["plant"] == "ignored"
    assert read(path, number=["plant"]).kinds["plant"] == "number"
    assert read(path, time="plant").kinds["plant"] == "number"


def test_it_says_what_it_read(file, capsys):
    text = with_column(
        id=range(30), mass=["?", "-999.0", *CLEAN["mass"][2:]], strength=[*CLEAN["strength"][:28], "", "NA"]
    )
    dataset = read(file(text), ignore=["TEMP"], missing=["-999"])
    assert list(dataset.describe().values()) == [["mass"], ["mix"], ["cast"], ["id"], ["temp"]]
    assert dataset.notes == [
        "Dropped 2 row(s) with no target.",
        "2 input cell(s) are missing; their rows are kept.",
    ]
    assert dataset.X.index.tolist() == list(range(2, 30))
    assert capsys.readouterr() == ("", "")


def first_mass(cell, spelling="{}"):
    return CLEAN.assign(mass=[cell, *CLEAN["mass"][1:].map(spelling.format)]).to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "message", "fix"),
    [
        (first_mass("broken"), "'mass', row 2: 'broken' is not a finite number", {"missing": ["broken"]}),
        (first_mass("<5"), "'<5' is not a finite number", {"category": ["mass"]}),
        (
            first_mass("300 g", "{} kg"),
            "'300 g' is in 'g', but the column's numbers are in 'kg'",
            {"ignore": ["mass"]},
        ),
        (CLEAN.assign(cast=["03/04/2024", "05/06/2024"] * 15).to_csv(), "--dates dmy", {"dates": "dmy"}),
        (
            CLEAN[["mix", "strength"]].to_csv(sep=";", float_format="%.3f"),
            "--decimal",
            {"decimal": "point"},
        ),
    ],
    ids=["word", "limit", "units", "dates", "decimals"],
)
def test_doubt_gets_a_message_whose_fix_works(file, text, message, fix):
    with pytest.raises(ValueError, match=message):
        read(file(text))
    np.testing.assert_allclose(read(file(text), **fix).y, CLEAN["strength"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no data rows"),
        ("\n".join(CSV.splitlines()[:9]), "at least 20"),
        (f"{CSV}dry,2024-01-01,1,234.5,3,4\n", "row 32 has more cells"),
        (CSV.replace("mass", "strength"), "Several columns are called 'strength'"),
        (CSV.replace("strength", "strenght"), "Did you mean 'strenght'"),
        (CSV.replace("strength", "Strength after curing (€)"), "Did you mean 'Strength after"),
        (CLEAN.assign(strength=1).to_csv(), "nothing to learn"),
        (",".join(["strength", *map("c{}".format, range(5000))]), "past the limit of 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_tables_are_refused(file, text, message):
    with pytest.raises(ValueError, match=message):
        read(file(text))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".mat"])
def test_damaged_and_oversized_files_are_refused(tmp_path, suffix):
    (path := tmp_path / f"table{suffix}").write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(ValueError, match=r"Cannot (read|decode)"):
        read(path)
    with path.open("wb") as sparse:
        sparse.truncate(MAX_BYTES + 1)
    with pytest.raises(ValueError, match="past the limit of 2 GB"):
        read(path)
