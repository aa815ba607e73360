import optuna
from hypothesis import settings

from tests.services import page, postgresql, postgresql_url  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
optuna.logging.set_verbosity(optuna.logging.ERROR)
