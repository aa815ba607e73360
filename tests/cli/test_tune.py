"""``tune`` and ``predict``, as a user runs them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from swarmsamplers.cli import main
from swarmsamplers.models import load_model

pytestmark = pytest.mark.usefixtures("without_figure_files")

CONCRETE = Path(__file__).parents[2] / "examples" / "concrete.csv"
SAVED_RUN = Path(__file__).parent / "saved_run"
SAVED_PREDICTIONS = [1.456004, 5.766711]
MARKUP = "<img src=x onerror=document.title='taken'></script><b>{{7*7}}"


def run(*words):
    return main([str(word) for word in words])


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def make_table(rows=120):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=rows), "x": generator.normal(size=rows).round(3)}
    )
    table["batch"] = [f"b{i % 12}" for i in range(rows)]
    table["y"] = (3 * table["x"] + np.arange(rows) % 12 + generator.normal(size=rows) / 5).round(3)
    return table


@pytest.fixture
def tune(tmp_path):
    def command(*options, table=None, out="run"):
        (make_table() if table is None else table).to_csv(tmp_path / "table.csv", index=False)
        target = [] if "--target" in options else ["--target", "y"]
        return run("tune", tmp_path / "table.csv", *target, "--out", tmp_path / out, "--trials", 3, *options)

    return command


@pytest.fixture
def predict(tmp_path):
    def command(text, *options, folder=SAVED_RUN, separator=","):
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        if run("predict", folder, tmp_path / "new.csv", "--out", tmp_path / "out.csv", *options) == 0:
            lines = (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()
            return list(csv.reader(lines, delimiter=separator))
        return None

    return command


@pytest.mark.slow
@pytest.mark.figures
def test_the_main_job_on_the_concrete_table(tmp_path, capsys):
    assert run("tune", CONCRETE, "--target", "compressive_strength", "--out", tmp_path / "run") == 0
    summary, said = summary_of(tmp_path / "run"), capsys.readouterr()
    assert summary["test"]["tuned"]["rmse"] < 0.92 * summary["test"]["untuned"]["rmse"]
    assert sum(summary["search"]["trials"].values()) == 30 > summary["search"]["trials"]["complete"]
    assert f"{summary['test']['tuned']['rmse']:.3f}" in said.out
    assert "refitted on all 1,030 rows" in said.out
    assert said.err == ""  # a progress bar is only for a terminal
    assert run("predict", tmp_path / "run", CONCRETE, "--out", tmp_path / "out.csv") == 0
    table, output = pd.read_csv(CONCRETE), pd.read_csv(tmp_path / "out.csv")
    pd.testing.assert_frame_equal(output.drop(columns="prediction"), table)
    np.testing.assert_allclose(output["prediction"], load_model(tmp_path / "run").predict(table))
    assert np.corrcoef(output["prediction"], table["compressive_strength"])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "z"], "no column 'z'"),
        (["--target", "batch", "--task", "regression"], "The target must be numeric"),
        (["--target", "y", "--target", "x"], "LSBoost takes one --target"),
        (["--ignore", "y"], "is the target"),
        (["--ignore", "day", "x", "batch"], "No column is left"),
        (["--time", "batch"], "--time needs a column of dates or numbers"),
        (["--test-size", "0.99"], "Change --test-size"),
        (["--hidden", "4"], "--hidden does not apply to --model lsboost"),
        (["--algorithm", "tpe", "--variant", "paper"], "variant"),
        (["--storage", "nosuch://me:hunter2@127.0.0.1/db"], "Cannot open the storage nosuch://me@"),
    ],
)
def test_a_mistake_gets_one_line_and_does_not_bar_the_folder(tune, tmp_path, capsys, options, message):
    assert tune(*options) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: ")
    assert message in line
    assert not list(tmp_path.glob("run/[!.]*"))


def test_a_missing_file_gets_one_line(tmp_path, capsys):
    assert run("tune", tmp_path / "nope.csv", "--target", "y", "--out", tmp_path / "run") == 1
    assert capsys.readouterr().err == f"error: There is no file {tmp_path / 'nope.csv'}.\n"


@pytest.mark.slow
def test_the_test_rows_influence_nothing_before_they_are_scored(tune, tmp_path):
    table = make_table().sample(frac=1, random_state=0)
    late = table["day"] >= "2024-04-06"
    changed = table.assign(y=table["y"] + 100 * late, x=table["x"] + 5 * late)
    assert tune("--time", "day", table=table) == tune("--time", "day", table=changed, out="changed") == 0
    first, second = summary_of(tmp_path / "run"), summary_of(tmp_path / "changed")
    assert first["rows"]["test"] == late.sum()
    assert first["search"] | {"seconds": 0} == second["search"] | {"seconds": 0}
    assert second["test"]["tuned"]["mae"] > 80
    assert load_model(tmp_path / "changed").predict(changed[late]).mean() > 80


@pytest.mark.slow
def test_a_grouped_split_does_not_reward_recognising_the_group(tune, tmp_path):
    table = (
        make_table()
        .assign(tag=np.tile(np.random.default_rng(0).normal(size=12), 10))
        .drop(columns=["x", "day"])
    )
    table["y"] = np.arange(120) % 12
    assert tune(table=table) == tune("--group", "batch", table=table, out="grouped") == 0
    naive, grouped = summary_of(tmp_path / "run"), summary_of(tmp_path / "grouped")
    assert naive["test"]["tuned"]["rmse"] < 0.5 < 1.5 < grouped["test"]["tuned"]["rmse"]
    assert grouped["search"]["loss"] > 2


@pytest.mark.slow
def test_an_earlier_result_is_never_overwritten(tune, tmp_path, capsys):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "run").glob("*.*")}

    assert tune() == 0
    before = files()
    assert (tune(), tune("--seed", 1), tune(table=make_table(121)), tune(out=".")) == (0, 1, 1, 1)
    said = capsys.readouterr()
    assert "holds this finished run already" in said.out
    for reason in ("seed was 0 and is now 1", "data was", "is not a run folder"):
        assert reason in said.err
    assert files() == before
    assert tune("--trials", 5) == 0
    assert sum(summary_of(tmp_path / "run")["search"]["trials"].values()) == 5
    assert (tmp_path / "run/earlier-1/model.json").read_bytes() == before["model.json"]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["lsboost", "bp", "blend"])
def test_a_run_without_a_limit_on_trials_goes_on_for_each_timeout(tune, tmp_path, model):
    # Time is up at once, but never ends a search before its first result.
    assert tune("--model", model, "--trials", -1, "--timeout", 1e-9) == 0
    assert summary_of(tmp_path / "run")["search"]["trials"] == {"complete": 1}
    assert tune("--model", model, "--trials", -1, "--timeout", 0.5) == 0
    assert sum(summary_of(tmp_path / "run")["search"]["trials"].values()) > 1


def test_a_headerless_table_is_matched_by_position(tmp_path, predict, capsys):
    x = np.random.default_rng(0).uniform(size=(60, 2))
    np.savetxt(tmp_path / "a.txt", np.c_[x, x @ [1, 10]])
    assert run("tune", tmp_path / "a.txt", "--out", tmp_path / "run", "--trials", 2) == 0
    for row, *stated in (["0.2,0.5", "--no-target"], ["0.2,0.5,99"]):
        rows = predict(row, "--overwrite", *stated, folder=tmp_path / "run")
        assert float(rows[1][-1]) == pytest.approx(5.2, abs=0.05)
    assert predict("1,2,3,4", "--overwrite", folder=tmp_path / "run") is None
    assert "takes 2 columns" in capsys.readouterr().err


def test_a_saved_run_of_format_1_predicts_from_a_messy_table(predict, capsys):
    rows = predict("BATCH;note;x;Day\nB3;=1+1;-0,5;02/03/2024\nb99;007;n/a;2024-03-02\n", separator=";")
    assert [row[:-1] for row in rows] == [
        ["BATCH", "note", "x", "Day"],
        ["B3", "'=1+1", "-0,5", "02/03/2024"],
        ["b99", "007", "n/a", "2024-03-02"],
    ]
    tidy = pd.DataFrame({"day": pd.to_datetime(["2024-03-02"] * 2), "x": [-0.5, None], "batch": ["b3", None]})
    assert all("," in row[-1] for row in rows[1:])
    predictions = [float(row[-1].replace(",", ".")) for row in rows[1:]]
    assert predictions == pytest.approx(load_model(SAVED_RUN).predict(tidy))
    assert predictions == pytest.approx(SAVED_PREDICTIONS)
    assert "batch: in 1 row(s) an unseen category, such as 'b99'" in capsys.readouterr().out


def test_the_decimal_mark_and_the_label_na_carry_over_to_predict(tmp_path, predict, capsys):
    table = pd.DataFrame({"x": np.linspace(1, 3, 90).round(3), "area": ["NA", "-", "EU"] * 30})
    table["y"] = 100 * table["x"] + [0, 50, 100] * 30
    table.to_csv(tmp_path / "de.csv", sep=";", decimal=",", index=False)
    assert run("tune", tmp_path / "de.csv", "--target", "y", "--out", tmp_path / "run", "--trials", 3) == 0
    for cell in ('"1,250"', "1.250"):
        rows = predict(f"x,area\n{cell},NA\n{cell},-\n{cell},EU\n", "--overwrite", folder=tmp_path / "run")
        assert [float(row[-1].replace(",", ".")) for row in rows[1:]] == pytest.approx(
            [125, 175, 225], abs=20
        )
    # A point in a comma-separated training file says nothing about a file with semicolons.
    assert predict("day;x;batch\n2024-01-01;1,250;b1\n", "--overwrite") is None
    assert "--decimal" in capsys.readouterr().err


@pytest.mark.slow
def test_a_useless_model_is_called_so_and_time_is_no_change_of_data(tune, capsys):
    table = make_table().sample(frac=1, random_state=0)
    table["y"] += 100 * (table["day"] >= "2024-04-06")
    assert (tune("--time", "day", table=table), tune(table=table)) == (0, 1)
    said = capsys.readouterr()
    assert "The test R² is below 0" in said.out
    assert "settings: time was 'day' and is now None." in said.err


def test_predict_names_what_is_wrong_and_keeps_an_existing_file(predict, tmp_path, capsys):
    good = "day,x,batch\n2024-01-01,1,b1\n"
    shutil.copytree(SAVED_RUN, damaged := tmp_path / "damaged")
    (damaged / "settings.json").write_text("{")
    assert predict("day,batch\n2024-01-01,b1\n") is None
    assert predict(good.replace(",1,", ",one,")) is None
    assert predict(good, folder=tmp_path) is None
    assert predict(good, folder=damaged) is None
    assert predict(good)
    assert predict(good) is None
    reasons = ["no column 'x'", "row 2: 'one'", "has no model.json", "is damaged", "--overwrite"]
    lines = capsys.readouterr().err.splitlines()
    assert [reason in line for reason, line in zip(reasons, lines, strict=True)] == [True] * 5


@pytest.mark.slow
@pytest.mark.figures
def test_the_report_draws_offline_and_shows_names_as_text(tune, tmp_path, page):
    table = make_table().rename(columns={"x": MARKUP, "y": "σ <i>y</i>"})
    assert tune("--target", "σ <i>y</i>", "--trials", 12, table=table) == 0
    problems = []
    page.on("pageerror", problems.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url)
    )
    page.goto((tmp_path / "run/report.html").as_uri())
    test = summary_of(tmp_path / "run")["test"]
    for name in ("fit", "residuals", "convergence", "columns", "parameters"):
        page.wait_for_selector(f"#{name} .point", state="attached")
    assert page.locator("#fit .point").count() == 24
    assert page.title() == "σ <i>y</i> · LSBoost"
    assert page.text_content("#fit .xtitle") == "actual σ <i>y</i>"
    assert MARKUP in page.inner_text("#read")
    assert MARKUP[:31] in page.text_content("#columns")
    assert f"untuned: {test['untuned']['r2']:.4f}" in page.inner_text("#metrics")
    assert page.locator("main img").count() == 0
    buttons = page.eval_on_selector_all(".modebar-btn", "all => all.map(button => button.dataset.title)")
    assert "Zoom" in buttons
    assert not [title for title in buttons if "share" in title.lower() or "cloud" in title.lower()]
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("document.documentElement.scrollWidth <= innerWidth")
    assert problems == []


@pytest.mark.parametrize("storage", ["postgresql:/me:sesame@127.0.0.1/db", "host=127.0.0.1 password=sesame"])
def test_a_mistyped_storage_is_refused_without_an_echo(storage, tmp_path, capsys):
    command = "tune", CONCRETE, "--target", "compressive_strength", "--out", tmp_path / "run"
    assert run(*command, "--storage", storage) == 1
    with pytest.raises(SystemExit):
        run(*command, "--storrage", *storage.split())
    said = "".join(capsys.readouterr())
    assert "neither a URL" in said
    assert "unrecognized arguments: --storrage" in said
    assert "sesame" not in said
    assert not list(tmp_path.iterdir())
