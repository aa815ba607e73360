"""The real optuna-dashboard, in a real browser."""

import numpy as np
import pytest

from swarmsamplers.optuna import HHOSampler, publish_plots, summarize
from tests.optuna.storage.audit import last_record
from tests.optuna.storage.dashboard import TITLES, dashboard, drawn_figure
from tests.optuna.storage.storages import on

pytestmark = pytest.mark.slow

NAME = '<a href="/elsewhere">x</a>'


def objective(trial):
    return abs(trial.suggest_float(NAME, -5, 5) - 1) + abs(trial.suggest_float("y", -5, 5))


def stop_at_a_second_dive(study, trial):
    if last_record(study).parent is not None:
        study.stop()


@on("journal")
def test_the_dashboard_shows_the_figures_and_each_trials_move(address, page):
    study = address.study(HHOSampler(seed=0))
    study.optimize(objective, 3)
    publish_plots(study)  # the second call must replace these
    study.optimize(objective, 200, callbacks=[stop_at_a_second_dive])
    publish_plots(study)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    with dashboard(address) as url:
        page.goto(url)
        convergence, _, paths, moves = (drawn_figure(page, title) for title in TITLES)
        assert convergence.evaluate("plot => plot.data.at(-1).y.at(-1)") == study.best_value
        assert "Z" in moves.locator(".xaxislayer-above").text_content()
        assert paths.locator(".xtitle").text_content() == NAME  # as text, and not as a link

        page.get_by_role("link", name="Smart Selection").click()
        page.get_by_role("columnheader", name="swarm").wait_for()
        page.get_by_role("columnheader", name="Number").get_by_text(
            "Number"
        ).click()  # the latest trials come first
        z = last_record(study)
        rows = page.locator("tbody tr")
        rows.first.get_by_text(
            f"member {z.member}, iteration {z.iteration}, Z after trial {z.parent}"
        ).wait_for()
        assert " dive Y" in rows.nth(1).inner_text()
    assert errors == []


@on("journal")
def test_the_dashboard_shows_the_summary_of_a_feasible_setting_and_the_effects(address, page):
    rng = np.random.default_rng(0)

    def limited(trial):
        value = objective(trial) + 0.3 * rng.standard_normal()
        trial.set_constraint("y", 1 - trial.params["y"])
        return value

    study = address.study(HHOSampler(seed=0))
    study.enqueue_trial({NAME: 1, "y": 0})
    study.optimize(limited, 40)
    publish_plots(study, target_name="Loss")
    summary, errors = summarize(study), []
    page.on("pageerror", lambda error: errors.append(error))

    with dashboard(address) as url:
        page.goto(url)
        effects = drawn_figure(page, "Effects")
        assert f"{NAME} ({summary.importances[NAME]:.0%})" in effects.text_content()
        card = page.locator('[id="user-defined-plot:summary"]')
        card.locator(".cell-text").first.wait_for(state="attached")
        cells = [text.replace(" ", "") for text in card.locator(".cell-text").all_text_contents()]
        assert NAME.replace(" ", "") in cells  # as text, and not as a link. A cell can wrap at a space.
        assert "Loss: expect" in card.text_content()
        assert f"trial {summary.trial}" in card.text_content()
        assert summary.params["y"] >= 1
    assert errors == []


def two_wells(trial):
    x, y = trial.suggest_float("x", -5, 5), trial.suggest_float("y", -5, 5)
    return -((x - 1) ** 2) - y**2, (x + 2) ** 2 + (y - 1) ** 2


@on("journal")
def test_the_dashboard_shows_a_front_in_its_own_view_and_in_ours(address, page):
    study = address.study(HHOSampler(seed=0), directions=["maximize", "minimize"])
    study.optimize(two_wells, 40)
    publish_plots(study)
    front, errors = sorted(trial.values[0] for trial in study.best_trials), []
    page.on("pageerror", lambda error: errors.append(error))

    with dashboard(address) as url:
        page.goto(url)
        ours = drawn_figure(page, "Pareto front").evaluate("plot => plot.data.find(t => t.name == 'front').x")
        assert sorted(ours) == front
        for title in ("Hypervolume by trial", *TITLES[1:]):
            drawn_figure(page, title)

        theirs = page.locator("#graph-pareto-front")
        theirs.locator(".point").first.wait_for(state="attached")
        traces = theirs.evaluate("plot => plot.data.map(trace => trace.x)")
        assert sum(map(len, traces)) == 40
        assert front in [sorted(trace) for trace in traces]
    assert errors == []
