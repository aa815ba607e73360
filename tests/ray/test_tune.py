"""Real Tuners, on the shared local Ray."""

import copy
import os
import pickle
import shutil
import signal
import time
from types import SimpleNamespace

import optuna
import pytest
from optuna.trial import TrialState
from ray import tune
from ray.tune.impl.placeholder import create_resolvers_map, inject_placeholders
from ray.tune.schedulers import ASHAScheduler, MedianStoppingRule
from ray.tune.search import Repeater
from ray.tune.search.optuna import OptunaSearch
from sklearn.datasets import load_diabetes

from swarmsamplers import HHOSampler, summarize
from swarmsamplers.models import LSBoostObjective
from swarmsamplers.optuna import plot_front, plot_moves, read_record
from swarmsamplers.ray import (
    HHOSearch,
    PSOSearch,
    StudyRecorder,
    SwarmScheduler,
    as_param_space,
    as_trainable,
    newest_first,
)
from tests.ray.driving import BOX, bowl, drive, ready

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("local_ray")]


def fit(folder, trainable, space, searcher, callbacks=(), stop=None, **options):
    options = {"metric": "loss", "mode": "min", "reuse_actors": True, "max_concurrent_trials": 1} | options
    return tune.Tuner(
        trainable,
        param_space=space,
        tune_config=tune.TuneConfig(search_alg=searcher, **options),
        run_config=tune.RunConfig("run", str(folder), callbacks=list(callbacks), stop=stop, verbose=0),
    ).fit()


def descent(steps):
    """A trainable that is pickled whole, since Ray's workers cannot import the tests."""

    def train(config):
        for step in range(1, steps + 1):
            tune.report({"loss": (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2 + step})

    return train


def journal(folder):
    return optuna.storages.JournalStorage(
        optuna.storages.journal.JournalFileBackend(str(folder / "study.log"))
    )


@pytest.mark.parametrize(
    ("scheduler", "steps"),
    [
        (ASHAScheduler(max_t=4, reduction_factor=2), 99),
        (MedianStoppingRule("training_iteration", grace_period=1, min_samples_required=2), 4),
    ],
    ids=["asha", "median"],
)
def test_trials_that_a_scheduler_stops_are_pruned_for_the_swarm_and_in_the_study(scheduler, steps, tmp_path):
    searcher, storage = HHOSearch(seed=0), journal(tmp_path)
    recorder = StudyRecorder(storage, "watch", searcher)
    results = fit(
        tmp_path,
        descent(steps),
        BOX,
        searcher,
        [recorder],
        scheduler=scheduler,
        num_samples=20,
        max_concurrent_trials=2,
    )
    lengths = {result.metrics["trial_id"]: result.metrics["training_iteration"] for result in results}
    states = {trial.id: trial.ending.state for trial in searcher.trials}
    assert set(states.values()) == {"pruned", "complete"}
    assert all(states[key] == "pruned" for key, length in lengths.items() if length < 4)
    assert lengths[searcher.leader.id] == 4

    study = optuna.load_study(study_name="watch", storage=storage)
    assert len(study.trials) == 20
    for trial in study.trials:
        ours = searcher.get_trial(trial.user_attrs["tune_trial"])
        assert (trial.state.name.lower(), trial.params) == (ours.ending.state, ours.values)
        assert trial.intermediate_values == {
            n: bowl(trial.params) + n for n in range(1, lengths[ours.id] + 1)
        }
        assert read_record(trial).position == ours.record.position
        assert trial.user_attrs["swarm"] == read_record(trial).label
    assert study.best_value == searcher.leader.ending.value
    assert plot_moves(study).data

    warm = ready(PSOSearch())
    warm.add_evaluated_trials(results, "loss")
    assert sorted((t.ending.value, t.ending.state == "pruned") for t in warm.trials) == sorted(
        (searcher.get_trial(key).ending.value, length < 4) for key, length in lengths.items()
    )
    with pytest.raises(ValueError, match="None of the 20 finished trials reported 'los'"):
        warm.add_evaluated_trials(results, "los")


@pytest.mark.parametrize(
    "scheduler",
    [
        lambda: tune.schedulers.ASHAScheduler(
            time_attr="rows", max_t=80, grace_period=20, reduction_factor=2
        ),
        lambda: SwarmScheduler("rows"),
    ],
    ids=["asha", "swarm"],
)
def test_a_scheduler_prunes_and_progress_is_in_its_unit(tmp_path, scheduler):
    def train(config):
        for step in range(1, 9):
            tune.report(
                {"loss": (config["x"] - 1) ** 2 + (config["y"] + 2) ** 2 + 1 / step, "rows": 10 * step}
            )

    searcher = HHOSearch(seed=0)
    results = fit(tmp_path, train, BOX, searcher, scheduler=scheduler(), num_samples=10)
    lengths = {result.metrics["trial_id"]: result.metrics["training_iteration"] for result in results}
    assert {trial.ending.state for trial in searcher.trials} == {"pruned", "complete"}
    for trial in searcher.trials:
        steps = range(1, lengths[trial.id] + 1)
        assert (trial.ending.state == "complete") == (len(steps) == 8)
        assert trial.ending.progress == (10 * len(steps) if len(steps) < 8 else 0)
    assert searcher.leader.values == min((trial.values for trial in searcher.trials), key=bowl)


def test_the_scheduler_takes_the_searchers_metrics_and_steps_on_any_scale(tmp_path):
    def train(config):
        for epoch in range(1, 7):
            loss = 1 / epoch + config["flaw"] - config["size"]
            tune.report({"loss": loss, "size": config["size"], "updates": epoch * config["batches"]})

    # The leader, a precedent, a poor trial whose steps soon pass theirs, and a poor but small one.
    settings = [(0, 0.5, 2), (1, 0.6, 3), (1, 0.6, 100), (1, 0.1, 2)]
    points = [dict(zip(("flaw", "size", "batches"), each, strict=True)) for each in settings]
    space = {"flaw": tune.uniform(0, 1), "size": tune.uniform(0, 1), "batches": tune.randint(1, 101)}
    searcher = HHOSearch(metric=["loss", "size"], mode=["min", "min"], points_to_evaluate=points)
    fit(tmp_path, train, space, searcher, scheduler=SwarmScheduler("updates"), num_samples=4)
    assert [trial.ending.state for trial in searcher.trials] == ["complete", "complete", "pruned", "complete"]
    assert [trial.values["size"] for trial in searcher.front] in ([0.5, 0.1], [0.1, 0.5])
    loss, size = searcher.trials[2].forecast
    assert searcher.trials[0].ending.value[0] < loss < searcher.trials[2].ending.value[0]
    assert size == pytest.approx(0.6)
    assert "1 pruned trial(s) count with" in " ".join(summarize(searcher, objective="loss").remarks)
    assert searcher._results().trials[2].outcome.forecast == searcher.trials[2].ending.value
    searcher.save(tmp_path / "saved")
    (restored := HHOSearch()).restore(tmp_path / "saved")
    assert restored.trials == searcher.trials


def test_several_objectives_are_searched_recorded_and_passed_on(tmp_path):
    def train(config):
        return {"score": -((config["x"] - 1) ** 2) - abs(config["y"]), "cost": {"ms": abs(config["x"] + 2)}}

    goals = {"metric": ["score", "cost/ms"], "mode": ["max", "min"]}
    searcher, storage = HHOSearch(**goals, seed=0), journal(tmp_path)
    recorder = StudyRecorder(storage, "watch", searcher)
    results = fit(tmp_path, train, BOX, searcher, [recorder], metric=None, mode=None, num_samples=12)
    study = optuna.load_study(study_name="watch", storage=storage)
    front = [(trial.values, list(trial.ending.value)) for trial in searcher.front]
    assert 1 < len(front) < 12
    assert [(trial.params, trial.values) for trial in study.best_trials] == front
    assert [trace.name for trace in plot_front(study).data] == ["dominated", "front", "members"]

    warm = PSOSearch(BOX, **goals)
    warm.add_evaluated_trials(results, goals["metric"])
    assert {trial.ending for trial in warm.front} == {trial.ending for trial in searcher.front}


def test_without_a_scheduler_a_trial_that_ends_itself_early_is_complete(tmp_path):
    class Patient(tune.Trainable):
        def step(self):
            return {"loss": self.config["n"], "done": self.iteration + 1 == self.config["n"]}

        def reset_config(self, config):
            return True

        def save_checkpoint(self, folder):
            pass

    searcher = HHOSearch(points_to_evaluate=[{"n": 4}, {"n": 1}])
    fit(tmp_path, Patient, {"n": tune.randint(1, 5)}, searcher, num_samples=2)
    assert [trial.ending[:2] for trial in searcher.trials] == [("complete", 4), ("complete", 1)]


def test_a_sampler_continues_the_swarm_of_a_recorded_study(tmp_path):
    searcher, url = HHOSearch(seed=0, n_trials=30), f"sqlite:///{tmp_path}/study.db"
    study = optuna.create_study(storage=url, study_name="shared", sampler=HHOSampler(seed=0, n_trials=30))
    fit(tmp_path, descent(1), BOX, searcher, [StudyRecorder(url, "shared", searcher)], num_samples=14)
    study.optimize(lambda t: bowl({key: t.suggest_float(key, -5, 5) for key in "xy"}) + 1, n_trials=4)
    assert [t.params for t in study.trials[14:]] == drive(searcher, lambda config: bowl(config) + 1, 4)


def test_records_are_renumbered_in_a_study_that_holds_other_trials(tmp_path):
    searcher, storage = HHOSearch(seed=0), journal(tmp_path)
    study = optuna.create_study(storage=storage, study_name="shared")
    study.optimize(lambda trial: trial.suggest_float("x", -5, 5), n_trials=3)
    fit(tmp_path, descent(1), BOX, searcher, [StudyRecorder(storage, "shared", searcher)], num_samples=30)
    pairs = [(read_record(t), ours.record) for t, ours in zip(study.trials[3:], searcher.trials, strict=True)]
    links = [(getattr(a, key), getattr(b, key)) for a, b in pairs for key in ("rival", "parent")]
    assert {stored - own for stored, own in links if own is not None} == {3}


def test_errors_and_invalid_metrics_do_not_end_a_run_and_failed_trials_can_be_resumed(tmp_path, monkeypatch):
    monkeypatch.setenv("TUNE_DISABLE_STRICT_METRIC_CHECKING", "1")
    mended = tmp_path / "mended"

    def train(config):
        if config["fault"] == "error" and not mended.exists():
            raise RuntimeError("on purpose")
        if config["fault"] == "silent":
            return {"other": 1}
        return {
            "loss": float({"error": 9, "none": config["pick"](1, 2)}.get(config["fault"], config["fault"]))
        }

    faults = ["nan", "inf", "-inf", "silent", "none", "error"]
    space = {"fault": tune.choice(faults), "pick": tune.choice([min, max])}
    searcher, storage = HHOSearch(points_to_evaluate=[{"fault": f} for f in faults]), journal(tmp_path)
    results = fit(
        tmp_path,
        train,
        space,
        searcher,
        [StudyRecorder(storage, "s", searcher)],
        mode="max",
        num_samples=6,
        max_concurrent_trials=None,
    )
    assert results.num_errors == 1
    assert [trial.ending.state for trial in searcher.trials] == ["failed"] * 4 + ["complete", "failed"]

    warm = ready(HHOSearch(), inject_placeholders(copy.deepcopy(space), create_resolvers_map()))
    warm.add_evaluated_trials(results, "loss")
    assert sorted(str(t.values) for t in warm.trials) == sorted(str(t.values) for t in searcher.trials)

    mended.touch()
    tune.Tuner.restore(str(tmp_path / "run"), train, param_space=space, resume_errored=True).fit()
    restored = HHOSearch()
    restored.restore_from_dir(tmp_path / "run")
    assert (restored.leader.id, restored.leader.ending.value) == (searcher.trials[5].id, 9)
    study = optuna.load_study(study_name="s", storage=storage)
    assert [t.value for t in study.trials if t.params["fault"] == "error"] == [None, 9]


def test_an_interrupted_run_is_restored_without_its_param_space(tmp_path):
    class Interrupt(tune.Callback):
        def on_trial_start(self, iteration, trials, trial, **info):
            if len(trials) == 9 and not (tmp_path / "once").exists():
                (tmp_path / "once").touch()
                os.kill(os.getpid(), signal.SIGUSR1)

    searcher, storage = HHOSearch(seed=0), journal(tmp_path)
    fit(
        tmp_path,
        descent(2),
        BOX,
        searcher,
        [StudyRecorder(storage, "s", searcher), Interrupt()],
        num_samples=14,
    )
    study = optuna.load_study(study_name="s", storage=storage)
    assert [t.state for t in study.trials] == [TrialState.COMPLETE] * 8 + [TrialState.WAITING]
    assert len(tune.Tuner.restore(str(tmp_path / "run"), descent(2)).fit()) == 14
    unbroken = drive(ready(HHOSearch(seed=0), num_samples=14), lambda config: bowl(config) + 2, 14)
    assert [(t.params, t.state) for t in study.trials] == [(c, TrialState.COMPLETE) for c in unbroken]


def test_a_restore_from_an_older_snapshot_leaves_no_trial_waiting(tmp_path):
    class Interrupt(tune.Callback):
        def on_trial_start(self, iteration, trials, trial, **info):
            if len(trials) in (3, 6) and not (mark := tmp_path / f"at-{len(trials)}").exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGUSR1)

    def restore(name):
        return tune.Tuner.restore(str(tmp_path / name), descent(1)).fit()

    searcher, storage = HHOSearch(seed=0), journal(tmp_path)
    callbacks = [StudyRecorder(storage, "s", searcher), Interrupt()]
    fit(tmp_path, descent(1), BOX, searcher, callbacks, num_samples=8)
    shutil.copytree(tmp_path / "run", tmp_path / "lost")
    restore("lost")  # a driver that goes on, and whose snapshots are never seen again
    known = {result.metrics["trial_id"] for result in restore("run")}

    study = optuna.load_study(study_name="s", storage=storage)
    forgotten = [trial for trial in study.trials if trial.user_attrs["tune_trial"] not in known]
    assert (len(known), len(study.trials)) == (8, 11)
    assert study.user_attrs["unknown_to_tune"] == [trial.number for trial in forgotten] == [3, 4, 5]
    assert [t.number for t in study.trials if t.state != TrialState.COMPLETE] == [5]
    assert (forgotten[-1].state, forgotten[-1].user_attrs["unknown_to_tune"]) == (TrialState.FAIL, True)


def test_a_trial_that_is_running_when_the_experiment_stops_is_pruned(tmp_path):
    class AfterAReport(tune.Stopper):
        reported = False

        def __call__(self, trial_id, result):
            self.reported = True
            return False

        def stop_all(self):
            return self.reported

    searcher, storage = HHOSearch(), journal(tmp_path)
    fit(tmp_path, descent(99), BOX, searcher, [StudyRecorder(storage, "s", searcher)], AfterAReport())
    (trial,) = optuna.load_study(study_name="s", storage=storage).trials
    assert (trial.state, trial.value) == (TrialState.PRUNED, bowl(trial.params) + 1)


def test_a_trial_whose_actor_dies_while_it_is_handed_over_runs_again(tmp_path):
    class Fragile(tune.Trainable):
        def step(self):
            return {"loss": 0, "done": True}

        def reset_config(self, config):
            if not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os._exit(1)
            return True

        def save_checkpoint(self, folder):
            pass

    searcher, retry = HHOSearch(), tune.FailureConfig(max_failures=1)
    tune.Tuner(
        Fragile,
        param_space=BOX,
        tune_config=tune.TuneConfig("min", "loss", searcher, newest_first(), 6, reuse_actors=True),
        run_config=tune.RunConfig("run", str(tmp_path), failure_config=retry, verbose=0),
    ).fit()
    assert (tmp_path / "died").exists()
    assert [trial.ending.state for trial in searcher.trials] == ["complete"] * 6


def test_a_slow_actor_gets_to_start_while_a_quick_one_is_reused(tmp_path):
    class Uneven(tune.Trainable):
        """Only the first actor starts at once. The second waits until five trials have run."""

        def setup(self, config):
            try:
                (tmp_path / "first").touch(exist_ok=False)
            except FileExistsError:
                (tmp_path / f"slow-{os.getpid()}").touch()
                self.wait_until(lambda: len(list(tmp_path.glob("ran-*"))) >= 5)
                (tmp_path / "started").touch()

        def step(self):
            self.wait_until(lambda: any(tmp_path.glob("slow-*")))
            if len(list(tmp_path.glob("ran-*"))) >= 5:
                self.wait_until((tmp_path / "started").exists)
            (tmp_path / f"ran-{self.trial_id}").touch()
            return {"loss": 0, "done": True}

        def wait_until(self, condition):
            for _ in range(600):
                if not condition():
                    time.sleep(0.1)

        def reset_config(self, config):
            return True

        def save_checkpoint(self, folder):
            pass

    fit(tmp_path, Uneven, BOX, HHOSearch(), scheduler=newest_first(), num_samples=9, max_concurrent_trials=2)
    assert len(list(tmp_path.glob("slow-*"))) == 1
    assert (tmp_path / "started").exists()


def test_every_repeat_is_recorded(tmp_path):
    searcher, storage = PSOSearch(), journal(tmp_path)
    fit(
        tmp_path,
        descent(1),
        BOX,
        Repeater(searcher, 2),
        [StudyRecorder(storage, "s", searcher)],
        num_samples=6,
    )
    trials = optuna.load_study(study_name="s", storage=storage).trials
    assert [t.params for t in trials] == [t.values for t in searcher.trials for _ in range(2)]
    assert [t.value for t in trials[::2]] == [t.ending.value for t in searcher.trials]


@pytest.mark.parametrize("searcher", [None, OptunaSearch(sampler=HHOSampler())], ids=["grid", "OptunaSearch"])
def test_any_tuner_is_recorded_while_it_runs(searcher, tmp_path):
    storage, seen = journal(tmp_path), []

    class Watch(tune.Callback):
        def on_trial_result(self, **info):
            trial = optuna.load_study(study_name="s", storage=storage).trials[-1]
            seen.append((trial.state, trial.last_step))

    space = BOX | {"net": {"sizes": (tune.choice if searcher else tune.grid_search)(["small", "large"])}}
    recorder = StudyRecorder(storage, "s", param_space=space, metric="loss", mode="max")
    results = fit(tmp_path, descent(2), space, searcher, [recorder, Watch()], mode="max", num_samples=2)
    assert seen == [(TrialState.RUNNING, 1), (TrialState.RUNNING, 2)] * len(results)
    study, best = optuna.load_study(study_name="s", storage=storage), results.get_best_result().config
    assert study.best_params == {"x": best["x"], "y": best["y"], "net/sizes": best["net"]["sizes"]}


def test_the_recorder_is_saved_without_its_password():
    saved = pickle.dumps(StudyRecorder("postgresql://me:sesame@127.0.0.1/db", "s", HHOSearch()))
    assert b"sesame" not in saved
    assert b"postgresql://me@127.0.0.1/db" in saved


def test_a_storage_object_is_saved_without_its_password_or_not_at_all(tmp_path):
    cached = optuna.storages.get_storage(f"sqlite:///{tmp_path}/study.db")
    cached._backend.url = "postgresql://me:sesame@127.0.0.1/db"
    assert b"sesame" not in pickle.dumps(StudyRecorder(cached, "s", HHOSearch()))
    redis = journal(tmp_path)
    redis._backend._url = "redis://:sesame@127.0.0.1"
    with pytest.raises(ValueError, match="Redis password"):
        pickle.dumps(StudyRecorder(redis, "s", HHOSearch()))


def test_the_recorder_refuses_what_it_cannot_record(tmp_path):
    with pytest.raises(ValueError, match="all of param_space, metric and mode"):
        StudyRecorder("sqlite://", "s", metric="loss")
    for mistyped in ("postgresql:/me:sesame@127.0.0.1", "postgresql://me:a@sesame@127.0.0.1"):
        with pytest.raises(ValueError, match="URL") as raised:
            StudyRecorder(mistyped, "s", HHOSearch())
        assert "sesame" not in str(raised.value)
    with pytest.raises(ValueError, match="without any wrapper"):
        StudyRecorder("sqlite://", "s", Repeater(HHOSearch()))
    optuna.create_study(storage=journal(tmp_path), study_name="s", direction="maximize")
    with pytest.raises(ValueError, match="does not minimize"):
        StudyRecorder(journal(tmp_path), "s", ready(HHOSearch())).setup()


def test_an_objective_is_stored_once_and_kept_by_a_reused_actor_with_its_share_of_threads(tmp_path):
    class Counting:
        n_steps, calls, copies = 2, 0, 0

        def __getstate__(self):
            type(self).copies += 1
            return {}

        def run(self, params, threads=1):
            self.calls += 1
            yield SimpleNamespace(loss=2.0)
            yield SimpleNamespace(loss=1.0, extras={"calls": self.calls, "threads": threads})

    results = fit(tmp_path, as_trainable(Counting(), cpus=2), BOX, HHOSearch(), num_samples=4)
    assert [r.metrics["extras"] for r in results] == [{"calls": n, "threads": 2} for n in range(1, 5)]
    assert Counting.copies == 1


def test_lsboost_gives_on_ray_what_it_gives_here(tmp_path):
    objective = LSBoostObjective(*load_diabetes(return_X_y=True))
    searcher, scheduler = HHOSearch(seed=0), ASHAScheduler(max_t=objective.n_steps, reduction_factor=2)
    space = as_param_space(objective.space)
    results = fit(tmp_path, as_trainable(objective), space, searcher, scheduler=scheduler, num_samples=8)
    (best,) = [result for result in results if result.metrics["trial_id"] == searcher.leader.id]
    step = objective.evaluate(best.config)
    assert (best.metrics["loss"], best.metrics["extras"]) == (step.loss, step.extras)
    assert any(trial.ending.state == "pruned" for trial in searcher.trials)
