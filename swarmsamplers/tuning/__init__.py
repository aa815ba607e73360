"""Runs an objective's trials: in this process, in worker processes, beside other machines, or on Ray."""
