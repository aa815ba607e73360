"""The classic search as it is usually written: mealpy drives a plain NumPy fitness. Prints CPU seconds."""

import json
import sys
import time

import numpy as np
from mealpy import AO, AVOA, HHO, PSO, FloatVar

data = np.load(sys.argv[1])
X, y = (2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1 for values in (data["X"], data["y"]))
PEERS = {"hho": HHO.OriginalHHO, "ao": AO.OriginalAO, "avoa": AVOA.OriginalAVOA, "pso": PSO.OriginalPSO}


def fitness(w):
    return np.mean((np.tanh(X @ w[:24].reshape(4, 6) + w[24:30]) @ w[30:36] + w[36] - y) ** 2)


def seconds(peer, seed):
    problem = {"obj_func": fitness, "bounds": FloatVar([-3] * 37, [3] * 37), "minmax": "min", "log_to": None}
    began = time.process_time()
    peer(epoch=60, pop_size=30).solve(problem, seed=seed)
    return time.process_time() - began


print(
    json.dumps({name: np.median([seconds(peer, seed) for seed in range(5)]) for name, peer in PEERS.items()})
)
