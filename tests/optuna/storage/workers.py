"""Objectives, and worker processes that share a study."""

import random
import time
from concurrent.futures import ProcessPoolExecutor

import optuna
from optuna.trial import TrialState

from tests.optuna.storage.audit import members
from tests.optuna.storage.storages import processes
from tests.services import wait_until


def bowl(trial):
    return sum(
        (trial.suggest_float(name, -5, 5) - at) ** 2 for name, at in zip("xyz", (1, -2, 3), strict=True)
    )


def grid(trial):
    """A bowl on 1,331 points."""
    return sum((trial.suggest_int(name, -5, 5) - at) ** 2 for name, at in zip("xyz", (1, -2, 3), strict=True))


def unevenly(objective, seconds):
    """Make the trials of ``objective`` last about ``seconds``, some far longer than others."""

    def timed(trial):
        value = objective(trial)
        time.sleep(seconds * random.Random(trial.number).lognormvariate(0, 0.7))
        return value

    return timed


def work(address, sampler, trials, objective=bowl, seconds=0.0):
    address.study(sampler).optimize(unevenly(objective, seconds), trials)


def _remember(barrier):
    global _barrier
    _barrier = barrier


def _work_together(address, sampler, trials, objective, seconds):
    study = address.study(sampler)
    _barrier.wait(300)
    study.optimize(unevenly(objective, seconds), trials)
    _barrier.wait(300)
    return members(study)


def share(address, samplers, trials_each, objective=bowl, seconds=0.02):
    """Run a process for each sampler, all at once. Return the members as each sees them at the end."""
    address.study()
    barrier = processes.Barrier(len(samplers))
    with ProcessPoolExecutor(len(samplers), processes, _remember, (barrier,)) as pool:
        jobs = [pool.submit(_work_together, address, s, trials_each, objective, seconds) for s in samplers]
        return [job.result() for job in jobs]


def kill_at_random(address, sampler, kills, workers=3, seconds=0.05):
    """Keep workers running, and SIGKILL one at each of ``kills`` moments.

    Return the study, and how many of the trials that were seen complete before a kill are gone or changed.
    """
    address = address._replace(grace=3)
    study, rng, seen = address.study(), random.Random(0), {}

    def start():
        process = processes.Process(target=work, args=(address, sampler, 1000, bowl, seconds))
        process.start()
        return process

    def more_complete():
        trials = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        return len(trials) >= len(seen) + workers and trials

    running = [start() for _ in range(workers)]
    try:
        for _ in range(kills):
            trials = wait_until(more_complete)
            seen = {trial.number: (trial.params, trial.value) for trial in trials} | seen
            time.sleep(rng.uniform(0, 2 * seconds))
            victim = running.pop(0)
            victim.kill()
            victim.join()
            running.append(start())
    finally:
        for process in running:
            process.kill()
            process.join()
    study = address.study(sampler)
    stored = {trial.number: (trial.params, trial.value) for trial in study.get_trials(deepcopy=False)}
    return study, sum(stored.get(number) != result for number, result in seen.items())


def in_turns(study, trials, workers, objective=bowl, seed=0):
    """Keep ``workers`` trials running in this process, and finish them in a random order."""
    rng, running = random.Random(seed), []
    for left in reversed(range(trials)):
        trial = study.ask()
        running.append((trial, objective(trial)))
        while running and (len(running) >= workers or not left):
            study.tell(*running.pop(rng.randrange(len(running))))


def in_memory(sampler, **options):
    return optuna.create_study(sampler=sampler, **options)


def in_process(function, *arguments):
    """Run ``function`` in a new process, and return its exit code."""
    process = processes.Process(target=function, args=arguments)
    process.start()
    process.join()
    return process.exitcode
