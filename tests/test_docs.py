"""The manual's code runs, its links lead somewhere, and the examples work."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tests.local_ray  # noqa: F401  Its settings keep a subprocess from starting a plain Ray.
from swarmsamplers.cli.parser import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("integrations/**/*.md"))]
# The PostgreSQL example needs a server: tests/optuna/storage/test_recipe.py runs it.
EXAMPLES = [path for path in sorted(ROOT.glob("examples/*.py")) if not path.name.startswith("postgres")]
NUMBER = r"(\d[\d.]*(?:e[-+]\d+)?)"
# What each example prints, with # for a number, and what those numbers have to show.
RESULTS = {
    "accuracy_against_latency": (
        r"\Aaccuracy # in # ms.*accuracy # in # ms",  # the two ends of the front
        lambda rough, quick, best, slow: rough < 0.9 < 0.96 < best and 2 * quick < slow,
    ),
    "bp_comparison": (
        r"^\| BP +\|[^|]+\| +# ± .*?^\| Default recipe +\|[^|]+\| +# ±",
        lambda plain, ours: ours < plain < 100,
    ),
    "conditional_space": (r"accuracy # with \{'C'", lambda accuracy: 0.95 < accuracy <= 1),
    "lsboost_concrete": (
        r"tuned +test RMSE # MPa\nuntuned +test RMSE #",
        lambda ours, plain: ours < plain < 6,
    ),
    "noisy_validation": (
        r"best reading #, summary #, 100 fresh runs #",
        lambda best, ours, fresh: abs(ours - fresh) < abs(best - fresh) / 2,
    ),
    "ray_asha": (r"Best loss # at .*; # trials were pruned", lambda loss, pruned: loss < 0.1 and pruned > 0),
    "reproduce_paper": (
        r"origin: median #\n.*moved: median #",
        lambda origin, moved: origin < 1e-80 < 1 < moved,
    ),
    "sixth_algorithm": (r"^# #$", lambda study, standalone: study < 2 and standalone < 1e-6),
    "swap_from_tpe": (r"TPESampler: #\nHHOSampler: #", lambda tpe, hawks: hawks < tpe / 2),
}


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


def commands_of(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    return [
        shlex.split(line, comments=True)
        for line in re.findall(r"^swarmsamplers ((?:tune|predict|compare) .*)", text, re.M)
    ]


def name_of(path):
    return str(path.relative_to(ROOT))


def run(code, folder):
    done = subprocess.run([sys.executable, *code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=name_of)
def test_the_code_of_a_page_runs(page, folder):
    (folder / "page.py").write_text(code_of(page), encoding="utf-8")
    run(["page.py"], folder)


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=name_of)
def test_an_example_prints_its_result(example, folder):
    pattern, holds = RESULTS[example.stem]
    printed = run([name_of(example)], folder)
    found = re.search(pattern.replace("#", NUMBER), printed, re.M | re.S)
    assert found, printed
    assert holds(*map(float, found.groups())), printed


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=name_of)
def test_the_commands_of_a_page_have_only_real_options(page):
    for words in commands_of(page):
        assert build_parser().parse_args(words).out


def test_importing_a_sampler_loads_no_extra(tmp_path):
    code = "import sys; from swarmsamplers import HHOSampler; print(*sys.modules)"
    loaded = set(run(["-c", code], tmp_path).split())
    assert "optuna" in loaded
    assert not loaded & {"scipy", "sklearn", "pandas", "lightgbm", "ray", "plotly"}
