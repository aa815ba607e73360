"""Run a script beside mealpy, which pins an old NumPy and so needs an environment of its own."""

from benchmarks.peer_env import Environment

run = Environment("mealpy", "mealpy==3.0.3").run
