"""``minimize``: the swarms without Optuna or Ray."""
