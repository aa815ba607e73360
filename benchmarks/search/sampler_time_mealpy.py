"""Prints mealpy's evaluations per CPU second on a shifted sphere: 30 members in 30 dimensions."""

import json
import time

import numpy as np
from mealpy import AO, AVOA, HHO, PSO, FloatVar

PEERS = {"hho": HHO.OriginalHHO, "ao": AO.OriginalAO, "avoa": AVOA.OriginalAVOA, "pso": PSO.OriginalPSO}


def rate(peer, seed):
    calls = []

    def sphere(x):
        calls.append(None)
        return ((x - 20) ** 2).sum()

    problem = {
        "obj_func": sphere,
        "bounds": FloatVar([-100] * 30, [100] * 30),
        "minmax": "min",
        "log_to": None,
    }
    began = time.process_time()
    peer(epoch=500, pop_size=30).solve(problem, seed=seed)
    return len(calls) / (time.process_time() - began)


print(json.dumps({name: np.median([rate(peer, seed) for seed in range(3)]) for name, peer in PEERS.items()}))
