"""`summarize` on studies whose truth is known."""

import copy
import itertools
import math

import numpy as np
import optuna
import pytest
from hypothesis import given
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import RandomSampler, TPESampler

from swarmsamplers import HHOSampler, SwarmPruner, summarize
from swarmsamplers.optuna import plot_effects
from tests.studies import branching, search, sphere


def truth(params):
    return (params["x"] - 0.3) ** 2 + 0.3 * (params["y"] - 0.6) ** 2


def bowl(noise, seed=0, sign=1):
    rng = np.random.default_rng(seed)

    def objective(trial):
        params = {name: trial.suggest_float(name, 0, 1) for name in ("x", "y", "idle")}
        return sign * (truth(params) + noise * rng.standard_normal())

    return objective


def study_of(space, rows, **options):
    study = optuna.create_study(**options)
    for *values, result in rows:
        params = dict(zip(space, values, strict=True))
        study.add_trial(optuna.trial.create_trial(params=params, distributions=space, value=result))
    return study


def remarks(summary):
    return " ".join(summary.remarks)


def test_the_value_is_nearer_the_truth_than_the_best_reading_and_its_interval_holds():
    ours, theirs, covered, noises = [], [], [], []
    for seed in range(20):
        study = search(RandomSampler(seed), bowl(0.05, seed), 60)
        summary = summarize(study)
        true = truth(summary.params)
        ours.append(abs(summary.value - true))
        theirs.append(abs(study.best_value - truth(study.best_params)))
        covered.append(summary.interval[0] <= true <= summary.interval[1])
        noises.append(summary.noise)
        assert (summary.params, summary.best_reading) == (
            study.trials[summary.trial].params,
            study.best_value,
        )
    assert np.mean(ours) < np.mean(theirs) / 2
    assert sum(covered) >= 15
    assert np.median(noises) == pytest.approx(0.05, rel=0.25)


@pytest.mark.parametrize("sampler", [HHOSampler, TPESampler, RandomSampler])
def test_without_noise_it_is_the_best_trial_and_its_own_value(sampler):
    study = search(sampler(seed=0), sphere, 50)
    summary = summarize(study)
    assert (summary.params, summary.value, summary.noise) == (study.best_params, study.best_value, 0)
    assert summary.interval == (study.best_value, study.best_value)


def test_roughness_passes_for_noise_until_a_repeat_or_the_user_says_otherwise():
    def rough(trial):
        return sphere(trial) + 5 * math.sin(1e6 * trial.params["x0"])

    study = search(RandomSampler(0), rough, 60)
    assert "deterministic_objective=True" in remarks(summarize(study))
    assert summarize(study, deterministic_objective=True).value == study.best_value
    study.enqueue_trial(study.best_params)
    study.optimize(rough, 1)
    summary = summarize(study)
    assert (summary.value, summary.noise, summary.runs) == (study.best_value, 0, 2)


def test_repeats_are_pooled_so_that_one_lucky_reading_does_not_win():
    steady, lucky = [("steady", v) for v in (0.9, 1.1) * 10], [("lucky", v) for v in (0.5, *[1.4, 1.6] * 5)]
    study = study_of({"kind": CategoricalDistribution(["lucky", "steady"])}, steady + lucky)
    summary = summarize(study, deterministic_objective=True)  # the repeats belie this
    assert (summary.params, summary.runs, summary.best_reading) == ({"kind": "steady"}, 20, 0.5)
    assert summary.value == pytest.approx(1, abs=0.05)
    assert 0.1 < summary.noise < 0.3


@pytest.mark.parametrize("space", [{}, {"n": IntDistribution(3, 3)}])
def test_one_setting_gets_the_mean_of_its_readings_and_their_standard_error(space):
    values = np.random.default_rng(0).normal(5, 1, 100)
    summary = summarize(study_of(space, [(*[3] * len(space), value) for value in values]))
    assert summary.value == pytest.approx(values.mean())
    assert np.ptp(summary.interval) == pytest.approx(2 * 1.645 * values.std() / 10, rel=0.05)


def test_maximising_mirrors_minimising_and_the_study_is_unchanged():
    low = summarize(search(RandomSampler(0), bowl(0.02), 40))
    study = search(RandomSampler(0), bowl(0.02, sign=-1), 40, direction="maximize")
    before = copy.deepcopy((study.trials, study.user_attrs))
    high = summarize(study)
    assert (high.params, high.value, high.importances) == (low.params, -low.value, low.importances)
    assert high.interval == (-low.interval[1], -low.interval[0])
    assert high.effects["x"].lower == [-value for value in low.effects["x"].upper]
    assert (study.trials, study.user_attrs) == before
    assert np.ptp(summarize(study, coverage=0.5).interval) < np.ptp(high.interval) / 2


@pytest.mark.parametrize("sampler", [HHOSampler, TPESampler])
def test_effects_follow_the_truth_and_an_idle_parameter_is_named(sampler):
    summary = summarize(search(sampler(seed=0), bowl(0.002), 60))
    assert list(summary.importances) == ["x", "y", "idle"]
    assert sum(summary.importances.values()) == pytest.approx(1)
    effect = summary.effects["x"]
    assert effect.expected == pytest.approx(
        [truth(summary.params | {"x": x}) for x in effect.values], abs=0.06
    )
    assert (effect.values[effect.chosen], effect.expected[effect.chosen]) == (
        summary.params["x"],
        summary.value,
    )
    assert "next to the largest: idle." in remarks(summary)
    assert "end of its range" not in remarks(summary)


def test_a_range_that_cuts_off_the_optimum_is_named_unless_its_end_is_natural():
    def objective(trial):
        rate, depth = trial.suggest_float("rate", 0.01, 1, log=True), trial.suggest_int("depth", 2, 6)
        return math.log(rate) - depth + trial.suggest_float("dropout", 0, 1)

    text = remarks(summarize(search(HHOSampler(seed=0), objective, 40)))
    assert "rate is best at the lower end" in text
    assert "depth is best at the upper end" in text
    assert "dropout" not in text


def test_pure_noise_gets_a_warning_and_no_other_claim():
    summary = summarize(search(RandomSampler(0), bowl(10), 60))
    assert "do not trust" in remarks(summary)
    assert "no effect" not in remarks(summary)
    assert summary.value > summary.best_reading / 2


def test_a_gates_effect_includes_the_parameters_that_it_turns_on():
    summary = summarize(search(RandomSampler(0), branching, 120))
    assert summary.params["kind"] == "deep"
    kind = summary.effects["kind"]
    assert kind.values == ["a", None, "deep", 2.5]
    assert np.subtract(kind.expected, summary.value) == pytest.approx([2, 2, 0, 2], abs=0.6)

    other = summarize(search(RandomSampler(0), branching, 60, direction="maximize"))
    assert "depth" not in other.params | other.effects
    assert other.importances["depth"] == 0


def test_only_a_complete_and_feasible_trial_is_chosen():
    noisy = bowl(0.01)

    def objective(trial):
        value = noisy(trial)
        trial.set_constraint("x", 0.7 - trial.params["x"])
        if trial.number % 10 == 0:
            trial.report(-5, 0)
            raise optuna.TrialPruned
        return {1: math.nan, 2: -math.inf, 3: 1e12}.get(trial.number % 10, value)

    study = search(RandomSampler(0), objective, 100)
    study.ask()
    summary = summarize(study)
    assert 0.7 <= summary.params["x"] < 0.8
    assert summary.value == pytest.approx(truth(summary.params), abs=0.02)
    assert "10 pruned and 20 failed" in remarks(summary)
    assert "10 of the trials are so extreme" in remarks(summary)


@pytest.mark.slow
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("pruner", [SwarmPruner, optuna.pruners.MedianPruner])
def test_a_pruner_that_lets_only_lucky_trials_through_does_not_flatter_the_value(pruner, sign):
    def summary_of(seed):
        read = bowl(0.1, seed)

        def objective(trial):
            result = read(trial)  # the noise shifts the whole curve, as a split of the trial's own does
            for step in range(1, 11):
                trial.report(sign * (result + 1 / step - 0.1), step)
                if trial.should_prune():
                    raise optuna.TrialPruned
            return sign * result

        direction = "minimize" if sign > 0 else "maximize"
        return summarize(search(RandomSampler(seed), objective, 60, pruner=pruner(), direction=direction))

    summaries = [summary_of(seed) for seed in range(10)]
    assert all("estimates of their final values" in remarks(summary) for summary in summaries)
    assert np.mean([s.noise for s in summaries]) == pytest.approx(0.1, rel=0.15)
    assert sum(s.interval[0] < sign * truth(s.params) < s.interval[1] for s in summaries) >= 7


@pytest.mark.parametrize("sign", [1, -1])
def test_pruned_trials_are_not_expected_to_gain_what_slow_starters_did(sign):
    def summary_of(seed):
        rng = np.random.default_rng(seed)

        def objective(trial):
            is_slow = trial.number < 7  # as with a low learning rate: far behind at first, and poor at last
            rate = trial.suggest_float("rate", 0, 1)
            result = 4 + 0.2 * rng.standard_normal() + 10 * max(0.5 - rate, 0)
            trial.report(sign * (result + (3 if is_slow else 0.1)), 1)
            if trial.number >= 10:
                raise optuna.TrialPruned
            trial.report(sign * result, 2)
            return sign * result

        study = optuna.create_study(direction="minimize" if sign > 0 else "maximize")
        for rate in [*rng.uniform(0, 0.4, 7), *rng.uniform(0.5, 1, 33)]:
            study.enqueue_trial({"rate": rate})
        study.optimize(objective, 40)
        return summarize(study)

    assert [sign * summary_of(seed).value for seed in range(3)] == pytest.approx([4] * 3, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_found_at_the_bottom_of_a_steep_objective(seed):
    rng = np.random.default_rng(seed)

    def steep(trial):
        x, y = (trial.suggest_float(name, -5, 5) for name in "xy")
        return 10 * x**4 + 100 * (y - 1) ** 2 + 0.1 * rng.standard_normal()

    assert summarize(search(HHOSampler(seed=seed), steep, 80)).noise == pytest.approx(0.1, rel=0.5)


def test_a_few_settings_that_were_often_repeated_are_trusted():
    rng = np.random.default_rng(0)
    space = {"c": CategoricalDistribution([0, 1, 2])}
    for effect, doubted in ((1, False), (0, True)):
        rows = [(c, effect * c + 0.1 * rng.standard_normal()) for c in [0, 1, 2] * 10]
        assert ("do not trust" in remarks(summarize(study_of(space, rows)))) == doubted


def test_a_setting_from_before_a_range_was_narrowed_is_named_as_such():
    study = search(HHOSampler(seed=0), lambda trial: (trial.suggest_float("x", 0, 10) - 3) ** 2, 15)
    assert "earlier range" not in remarks(summarize(study))
    study.optimize(lambda trial: (trial.suggest_float("x", 5, 10) - 3) ** 2, 15)
    assert "no longer allow its x" in remarks(summarize(study))


def test_a_long_study_is_not_misled_by_its_luckiest_trials():
    rng, space = np.random.default_rng(0), dict.fromkeys("xy", FloatDistribution(0, 1))
    rows = [(x, y, truth({"x": x, "y": y}) + 0.1 * rng.standard_normal()) for x, y in rng.random((1500, 2))]
    summary = summarize(study_of(space, rows))
    assert summary.best_reading < -0.2
    assert truth(summary.params) < 0.02
    assert summary.interval[0] < truth(summary.params) < summary.interval[1] < summary.interval[0] + 0.2


def test_one_of_several_objectives_has_to_be_named():
    first = bowl(0)
    study = search(
        RandomSampler(0), lambda t: (first(t), t.params["idle"]), 30, directions=["minimize", "maximize"]
    )
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        study.set_metric_names(["loss", "speed"])
    assert summarize(study, objective="speed").value == max(trial.values[1] for trial in study.trials)
    assert next(iter(summarize(study, objective=0).importances)) == "x"
    for objective in (None, 2, "size"):
        with pytest.raises(ValueError, match="one of 0, 1, 'loss', 'speed'"):
            summarize(study, objective=objective)


def test_too_little_or_bad_input_is_said_plainly():
    study = search(RandomSampler(0), bowl(0.1), 4)
    summary = summarize(study)
    assert (summary.value, summary.interval, summary.noise) == (study.best_value, None, None)
    assert "too few trials" in remarks(summary)
    assert "too few trials" in plot_effects(study).layout.annotations[0].text
    assert "too many parameters" in remarks(summarize(search(RandomSampler(0), lambda t: sphere(t, 201), 10)))
    with pytest.raises(ValueError, match="nothing to summarize"):
        summarize(optuna.create_study())
    with pytest.raises(ValueError, match="coverage=90"):
        summarize(study, coverage=90)
    with pytest.raises(TypeError, match="A list cannot"):
        summarize(study.trials)


def test_names_stay_text_in_a_terminal_a_notebook_and_a_figure():
    name = "<b>\x1b[2J"
    summary = summarize(search(RandomSampler(0), lambda trial: trial.suggest_float(name, 1, 2, log=True), 12))
    assert "<b>\\x1b[2J" in str(summary)
    assert "<td>&lt;b&gt;\\x1b[2J</td>" in summary._repr_html_()
    figure = plot_effects(summary)
    assert (figure.layout.xaxis.title.text[:9], figure.layout.xaxis.type) == ("&lt;b&gt;", "log")
    assert list(figure.data[1].y) == summary.effects[name].expected
    with pytest.raises(ValueError, match="give a list out of"):
        plot_effects(summary, ["other"])


def test_a_searcher_gives_a_config():
    tune = pytest.importorskip("ray.tune")
    from swarmsamplers.ray import HHOSearch
    from tests.ray.driving import drive, ready

    space = {"net": {"x": tune.uniform(-5, 5)}, "layers": tune.choice([[8], [8, 8]]), "epochs": 3}
    searcher = ready(HHOSearch(seed=0), space, "max")
    configs = drive(searcher, lambda config: 3 * len(config["layers"]) - config["net"]["x"] ** 2, 30)
    searcher.suggest("running")
    summary = summarize(searcher)
    assert summary.params == configs[summary.trial]
    assert (summary.params["layers"], summary.value) == ([8, 8], searcher.leader.ending.value)
    assert list(summary.importances) == ["net/x", "layers"]
    assert str(summary).startswith("loss: 6 ")


@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@given(
    st.lists(
        st.tuples(
            st.integers(0, 3), st.sampled_from([0, 1e-9, 0.5, 1]), st.floats(-1e300, 1e300) | st.just(1.0)
        ),
        min_size=9,
        max_size=25,
    )
)
def test_any_readings_give_a_setting_that_ran_and_finite_figures(rows):
    summary = summarize(study_of({"n": IntDistribution(0, 3), "x": FloatDistribution(0, 1)}, rows))
    assert tuple(summary.params.values()) == rows[summary.trial][:2]
    low, high = summary.interval or (summary.value, summary.value)
    assert low <= summary.value <= high
    curves = itertools.chain.from_iterable(effect.lower + effect.upper for effect in summary.effects.values())
    assert all(map(math.isfinite, [low, high, summary.noise or 0, *summary.importances.values(), *curves]))
    assert f"trial {summary.trial}" in str(summary)
