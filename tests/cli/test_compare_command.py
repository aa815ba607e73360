import os
import signal
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest
from sklearn.datasets import make_friedman3

from swarmsamplers.cli import main
from tests.services import wait_until

pytestmark = pytest.mark.slow

TARGET = "强度 <img src=x onerror=document.title='run'> $x_1"
QUICK = [
    "--model",
    "bp",
    "--trials",
    "90",
    "--hidden",
    "2",
    "--algorithms",
    "PSO",
    "ihaoavoa",
    "--workers",
    "1",
]


@pytest.fixture
def command(tmp_path):
    X, y = make_friedman3(80, noise=0.1, random_state=0)
    pd.DataFrame(X, columns=list("abcd")).assign(**{TARGET: y}).to_csv(tmp_path / "table.csv", index=False)
    return lambda out, *options: [
        *("compare", str(tmp_path / "table.csv"), "--target", TARGET, "--out", str(tmp_path / out)),
        *options,
    ]


def test_tables_figures_and_report_agree(command, tmp_path, capsys, page):
    assert main(command("out", *QUICK, "--repeats", "3")) == 0
    out, printed = tmp_path / "out", capsys.readouterr()
    summary, runs = pd.read_csv(out / "summary.csv", index_col=0), pd.read_csv(out / "runs.csv")
    assert "15/15" not in printed.err  # a progress bar is only for a terminal
    assert len(pd.read_csv(out / "tests.csv")) == 21
    mean = summary.loc["PSO-BP", "test_mse_mean"]
    assert mean == pytest.approx(runs.query("method == 'PSO-BP'")["test_mse"].mean())
    assert [path.read_bytes()[:4] for path in out.glob("figures/*.pdf")] == [b"%PDF"] * 3

    page.goto((out / "report.html").as_uri())
    assert page.inner_text("h1") == f"Comparing optimisers on {TARGET}"
    assert "too few" in page.inner_text("#verdict")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth > 300)") == [True] * 3
    links = page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))")
    shown = page.inner_text("#summary tr:has-text('PSO-BP') td:nth-of-type(2)").split()[0]
    assert len(links) == 11
    assert all((out / link).exists() for link in links)
    assert float(shown) == pytest.approx(mean, rel=0.01)
    for text in (
        printed.out,
        *((out / name).read_text(encoding="utf-8") for name in ("summary.md", "summary.tex")),
    ):
        assert shown in text


def test_a_killed_comparison_resumes(command, tmp_path):
    arguments = command("killed", *QUICK, "--repeats", "4")
    with subprocess.Popen([sys.executable, "-m", "swarmsamplers.cli", *arguments]) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob("killed/runs/*.json"))) >= 2)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    kept = {path: path.read_bytes() for path in tmp_path.glob("killed/runs/*.json")}
    assert len(kept) < 28
    assert main(arguments) == main(command("whole", *QUICK, "--repeats", "4")) == 0
    assert all(path.read_bytes() == content for path, content in kept.items())
    killed, whole = (
        pd.read_csv(tmp_path / out / "runs.csv").drop(columns="seconds") for out in ("killed", "whole")
    )
    pd.testing.assert_frame_equal(killed, whole)


def test_workers_do_not_outlive_a_killed_comparison(command, tmp_path):
    arguments = command("killed", *QUICK, "--repeats", "500", "--workers", "2")
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-m", "swarmsamplers.cli", *arguments], **options) as process:
        try:
            wait_until(lambda: any(tmp_path.glob("killed/runs/*.json")))
            process.kill()
            process.communicate(timeout=30)  # returns only when every worker has let go of the pipe
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL


def test_lsboost_is_compared_and_other_settings_are_refused(command, tmp_path, capsys):
    options = ["--repeats", "1", "--trials", "3", "--algorithms", "hho", "--workers", "1"]
    assert main(command("out", "--model", "lsboost", *options)) == 0
    before = (tmp_path / "out/summary.md").read_text(encoding="utf-8")
    assert "HHO-LSBoost" in before
    assert main(command("out", "--model", "bp", *options)) == 1
    assert "model was 'lsboost' and is now 'bp'" in capsys.readouterr().err
    assert (tmp_path / "out/summary.md").read_text(encoding="utf-8") == before
