import optuna
from hypothesis import given
from hypothesis import strategies as st
from optuna.trial import TrialState

from swarmsamplers.tuning.tally import Tally

EVENTS = st.tuples(st.sampled_from(["ask", "enqueue", "retry", "complete", "prune"]), st.integers(0, 9))


@given(st.lists(EVENTS, max_size=40))
def test_a_running_tally_equals_a_fresh_count(events):
    study, tally, replaced = optuna.create_study(sampler=optuna.samplers.RandomSampler()), Tally(), set()
    for event, pick in events:
        running = [trial.number for trial in study.get_trials(False, [TrialState.RUNNING])]
        number = running[pick % len(running)] if running else None
        if event == "enqueue":
            study.enqueue_trial({})
        elif event == "ask" or number is None:
            study.ask()
        elif event == "retry":
            study.tell(number, state=TrialState.FAIL)
            study.add_trial(
                optuna.create_trial(state=TrialState.WAITING, system_attrs={"retry_history": [number]})
            )
            replaced.add(number)
        else:
            study.tell(number, *((pick % 3,) if event == "complete" else (None, TrialState.PRUNED)))
        tally.update(study.get_trials(deepcopy=False))
        counted = [trial for trial in study.get_trials(deepcopy=False) if trial.number not in replaced]
        assert tally.trials() == counted
        assert tally.running == [t for t in counted if t.state == TrialState.RUNNING]
        assert tally.waiting == [t.number for t in counted if t.state == TrialState.WAITING]
        assert tally.best == min(((t.value, t.number) for t in counted if t.value is not None), default=None)
        assert tally.finished() == sum(t.state.is_finished() for t in counted)
        before = min(pick, len(study.get_trials(deepcopy=False)))
        assert tally.claimed(before) == sum(
            t.state != TrialState.WAITING for t in counted if t.number < before
        )
