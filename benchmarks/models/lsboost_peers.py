"""The tuners that LSBoost is measured against. All use one thread and the same five folds."""

import sys

import lightgbm
import optuna
from sklearn.model_selection import KFold, cross_val_score

UNTUNED = {"n_estimators": 100, "learning_rate": 0.1, "min_child_samples": 10}


def folds(seed):
    return KFold(5, shuffle=True, random_state=seed)


def classic_model(params):
    return lightgbm.LGBMRegressor(num_leaves=11, n_jobs=1, verbose=-1, **params)


def untuned(X, y, seed):
    return classic_model(UNTUNED).fit(X, y), None


def recipe(X, y, seed):
    """The usual recipe: 100 TPE trials of a cross-validated LGBMRegressor on the classic space."""

    def objective(trial):
        params = {
            "n_estimators": trial.suggest_int("n_estimators", 10, 200),
            "learning_rate": trial.suggest_float("learning_rate", 0.01, 0.3, log=True),
            "min_child_samples": trial.suggest_int("min_child_samples", 1, 30),
        }
        scores = cross_val_score(
            classic_model(params), X, y, cv=folds(seed), scoring="neg_mean_squared_error"
        )
        return -scores.mean()

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=100)
    return classic_model(study.best_params).fit(X, y), study


def flaml(X, y, seed):
    """FLAML has no default budget, so it gets the recipe's 100 trials."""
    sys.modules.setdefault("ray", None)  # FLAML would use Ray if it could import it
    from flaml import AutoML

    model = AutoML()
    model.fit(
        X.copy(),
        y,
        task="regression",
        metric="mse",
        estimator_list=["lgbm"],
        max_iter=100,
        time_budget=-1,
        eval_method="cv",
        split_type=folds(seed),
        n_jobs=1,
        seed=seed,
        verbose=0,
    )
    return model, None


def lightgbm_tuner(X, y, seed):
    """Optuna's stepwise tuner with early stopping; its best setting is then trained on all the rows."""
    from optuna_integration.lightgbm import LightGBMTunerCV

    tuner = LightGBMTunerCV(
        {"objective": "regression", "metric": "l2", "verbosity": -1, "num_threads": 1, "seed": seed},
        lightgbm.Dataset(X, y, free_raw_data=False),
        folds=folds(seed),
        callbacks=[lightgbm.early_stopping(50, verbose=False)],
        show_progress_bar=False,
        return_cvbooster=True,
        optuna_seed=seed,
    )
    tuner.run()
    trees = tuner.get_best_booster().best_iteration
    return lightgbm.train(tuner.best_params, lightgbm.Dataset(X, y), trees), None
