"""A rare class can be found, and a classifier explains its probabilities."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score

from swarmsamplers.models import SwarmBlendClassifier, SwarmBPClassifier, SwarmLSBoostClassifier, load_model

pytestmark = pytest.mark.filterwarnings("ignore:Outside the training range")

generator = np.random.default_rng(0)
ALL = pd.DataFrame(generator.normal(size=(4600, 3)), columns=["a", "b", "noise"])
LABELS = np.where(generator.random(4600) < expit(ALL["a"] + ALL["b"] / 2 - 3.4), "bad", "good")
X, y, X_new, y_new = ALL[:600], LABELS[:600], ALL[600:], LABELS[600:]
TREES = {"linear_start": True, "n_estimators": 10, "learning_rate": 0.02}
MODELS = {
    "lsboost": lambda **options: SwarmLSBoostClassifier(space=TREES, **options),
    "bp": lambda **options: SwarmBPClassifier(hidden_layer_sizes=(2,), n_networks=2, n_trials=15, **options),
    "blend": lambda **options: SwarmBlendClassifier(space=TREES, hidden_layer_sizes=(2,), **options),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", MODELS)
def test_a_balanced_threshold_finds_the_rare_class_and_is_saved(kind, tmp_path):
    plain = MODELS[kind](random_state=0).fit(X, y)
    MODELS[kind](random_state=0, threshold="balanced").fit(X, y).save(tmp_path / "model.json")
    model = load_model(tmp_path / "model.json")
    assert (model.positive_, model.classes_.tolist(), plain.threshold_) == ("bad", ["bad", "good"], None)
    np.testing.assert_array_equal(model.predict_proba(X_new), plain.predict_proba(X_new))
    assert balanced_accuracy_score(y_new, plain.predict(X_new)) < 0.55
    assert balanced_accuracy_score(y_new, model.predict(X_new)) > 0.65
    assert model.score(X_new, y_new) == np.mean(model.predict(X_new) == y_new)
    assert model.refit(X[:400], y[:400]).threshold_ == model.threshold_


def test_each_rule_is_best_at_its_own_score():
    labels = [
        MODELS["lsboost"](threshold=r, random_state=0).fit(X, y).predict(X_new) for r in ("balanced", "f1")
    ]
    assert np.argmax([balanced_accuracy_score(y_new, each) for each in labels]) == 0
    assert np.argmax([f1_score(y_new, each, pos_label="bad") for each in labels]) == 1


def test_a_probability_applies_to_the_class_that_is_named():
    model = MODELS["lsboost"](threshold=0.97, positive="good").fit(X, y)
    expected = np.where(model.predict_proba(X)[:, 1] >= 0.97, "good", "bad")
    assert model.predict(X).tolist() == expected.tolist()
    assert 0.2 < np.mean(expected == "good") < 0.8


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"threshold": 1.5}, y, "between 0 and 1"),
        ({"threshold": "best"}, y, "'balanced' or 'f1'"),
        ({"positive": "ugly"}, y, "must be 'bad' or 'good'"),
        ({"threshold": 0.2}, np.arange(600) % 3, "for two classes"),
    ],
)
def test_a_wrong_option_is_refused(options, labels, message):
    with pytest.raises(ValueError, match=message):
        MODELS["lsboost"](**options).fit(X, labels)


@pytest.mark.parametrize("linear_tree", [False, True])
def test_the_parts_add_up_to_a_probability(linear_tree):
    space = {"linear_start": True, "linear_tree": linear_tree, "n_estimators": 20}
    model = SwarmLSBoostClassifier(space=space).fit(X, y)
    parts, baseline = model.explain(X)
    np.testing.assert_allclose(baseline + parts.sum(axis=1), model.predict_proba(X)[:, 0], atol=1e-6)
    assert parts["a"].corr(X["a"]) > 0.5

    model.fit(X, np.digitize(X["a"] + X["b"] / 3, [-0.5, 0.5]))
    probabilities = model.predict_proba(X)
    for label, expected in (None, probabilities.max(axis=1)), (1, probabilities[:, 1]):
        parts, baseline = model.explain(X, label)
        np.testing.assert_allclose(baseline + parts.sum(axis=1), expected, atol=1e-6)
        assert parts.abs().mean().idxmax() == "a"
