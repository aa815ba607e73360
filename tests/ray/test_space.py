import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from ray import tune
from ray.tune.impl.placeholder import create_resolvers_map, inject_placeholders, resolve_placeholders

from swarmsamplers.ray import SEARCHERS, HHOSearch, as_param_space
from swarmsamplers.ray.space import TuneSpace
from tests.ray.driving import drive, ready


def reachable(domain):
    (parameter,) = TuneSpace({"x": domain}).parameters.values()
    return [parameter.value(parameter.dimension.value_at(share)) for share in np.linspace(0, 1, 2001)]


@pytest.mark.parametrize(
    "domain",
    [
        tune.randint(0, 10),
        tune.randint(-3, -2),
        tune.qrandint(1, 8, 1),
        tune.qrandint(1, 8, 2),
        tune.qrandint(-7, 7, 3),
        tune.lograndint(1, 12),
        tune.qlograndint(1, 20, 4),
        tune.quniform(0, 0.3, 0.1),
        tune.quniform(-1.5, 2, 0.25),
        tune.qloguniform(0.05, 0.5, 0.05),
    ],
)
def test_a_stepped_domain_has_exactly_the_values_that_tune_draws(domain):
    ours, theirs = set(reachable(domain)), [domain.sample(random_state=seed) for seed in range(500)]
    assert ours == {round(value, 12) for value in theirs}
    assert {type(value) for value in ours} == {type(theirs[0])}


@pytest.mark.parametrize("domain", [tune.uniform(-2, 7), tune.loguniform(1e-5, 10), tune.randn(3, 2)])
def test_a_continuous_domain_is_spread_as_tune_spreads_it(domain):
    ours, theirs = np.array(reachable(domain)), domain.sample(size=20_000, random_state=0)
    assert all(map(domain.is_valid, ours))
    for share in (0.05, 0.3, 0.5, 0.9):
        assert np.mean(ours < np.quantile(theirs, share)) == pytest.approx(share, abs=0.015)


def test_a_stepped_normal_domain_is_its_grid_within_four_deviations():
    assert set(reachable(tune.qrandn(1, 0.5, 0.5))) == {k / 2 for k in range(-2, 7)}


@pytest.mark.parametrize("kind", SEARCHERS.values())
def test_integers_reach_the_top_of_their_range_and_never_the_excluded_bound(kind):
    searcher = ready(kind(seed=0), {"n": tune.randint(0, 10), "x": tune.uniform(0, 1)})
    values = [config["n"] for config in drive(searcher, lambda c: c["x"] - c["n"], 25)]
    assert {type(value) for value in values} == {int}
    assert max(values) == 9 == searcher.leader.values["n"]


def test_nesting_constants_and_unhashable_choices_keep_their_shape():
    sizes = [[8], [8, 4], {"wide": True}]
    space = {
        "net": {"sizes": tune.choice(sizes), "act": "tanh", "empty": {}},
        "rates": [tune.uniform(0, 1), 0.5, (tune.randint(0, 3), None)],
        "net/sizes": tune.uniform(5, 6),
        7: tune.choice([True]),
    }
    configs = drive(ready(HHOSearch(seed=0), space), lambda c: c["rates"][0], 15)
    for c in configs:
        assert c["net"] == {"sizes": c["net"]["sizes"], "act": "tanh", "empty": {}}
        assert c["rates"][1:] in [[0.5, (n, None)] for n in range(3)]
        assert 5 <= c["net/sizes"] <= 6
        assert c[7] is True
    assert {json.dumps(c["net"]["sizes"]) for c in configs} == set(map(json.dumps, sizes))


def test_a_trainable_that_changes_its_config_does_not_change_the_space():
    searcher = ready(HHOSearch(), {"sizes": tune.choice([[8]]), "x": tune.uniform(0, 1)})
    searcher.suggest("a")["sizes"].append(1)
    assert searcher.suggest("b")["sizes"] == [8]


def test_domains_inside_a_choice_are_searched_as_conditional_parameters():
    models = [{"kind": "a", "u": tune.uniform(0, 1)}, {"kind": "b", "v": tune.loguniform(1e-3, 1)}, None]

    def loss(config):
        model = config["model"]
        return (
            3
            if model is None
            else 1 + model["u"]
            if model["kind"] == "a"
            else math.log(model["v"] / 0.02) ** 2
        )

    searcher = ready(HHOSearch(seed=0), {"model": tune.choice(models)})
    drive(searcher, loss, 40)
    assert searcher.leader.values == {"model": 1, "model/1/v": pytest.approx(0.02, rel=0.1)}


def test_objects_and_sample_from_in_a_param_space_are_left_for_tune_to_resolve():
    resolvers = create_resolvers_map()
    space = {"f": tune.choice([min, max]), "x": tune.uniform(0, 1), "y": tune.sample_from(lambda c: -c["x"])}
    config = ready(HHOSearch(), inject_placeholders(space, resolvers)).suggest("a")
    resolve_placeholders(config, resolvers)
    assert config["f"] in (min, max)
    assert config["y"] == -config["x"]


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"a": {"b": tune.grid_search([1, 2])}}, "'a/b' is a grid_search.*tune.choice"),
        ({"a": tune.choice([tune.grid_search([1])])}, "'a/0' is a grid_search"),
        ({"a": tune.sample_from(lambda: 1)}, "'a' is a sample_from.*param_space"),
        ({"a": tune.choice([])}, "'a' is a choice with no options"),
        ({"a": tune.randint(3, 3)}, "'a' has no values"),
        ({"a": tune.qrandint(1, 3, 5)}, "'a' has no values"),
        ({"a": tune.uniform(2, 1)}, "'a' has no values"),
        ({"a": tune.search.sample.Float(0, None)}, "'a' has no values"),
        ([tune.uniform(0, 1)], "not a dict"),
    ],
)
def test_what_cannot_be_searched_is_refused(space, message):
    with pytest.raises(ValueError, match=message):
        HHOSearch(space)


@pytest.mark.parametrize(
    "distribution",
    [
        FloatDistribution(-1, 2),
        FloatDistribution(1e-3, 1, log=True),
        FloatDistribution(0.2, 1, step=0.2),
        IntDistribution(1, 5),
        IntDistribution(2, 64, log=True),
        IntDistribution(10, 50, step=10),
        CategoricalDistribution([None, "a", 2]),
    ],
)
def test_an_optuna_distribution_survives_the_way_through_tune(distribution):
    assert TuneSpace(as_param_space({"x": distribution})).parameters["x"].distribution == distribution


def test_a_grid_that_misses_zero_becomes_a_choice():
    assert as_param_space({"x": IntDistribution(1, 7, step=2)})["x"].categories == [1, 3, 5, 7]


leaves = st.sampled_from(
    [
        None,
        True,
        1,
        "a",
        math.inf,
        tune.uniform(0, 1),
        tune.qrandint(0, 9, 3),
        tune.randn(),
        tune.lograndint(1, 9),
    ]
)
trees = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.lists(inner, min_size=1, max_size=3).map(tune.choice),
        st.dictionaries(st.sampled_from(["a", "b", "a/b", "0", 0]), inner, max_size=3),
    ),
    max_leaves=10,
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(trees, st.integers(0, 99))
def test_any_space_survives_storage_and_reads_its_own_configs(tree, seed):
    space = TuneSpace({"tree": tree, "x": tune.uniform(0, 1)})
    rng = np.random.default_rng(seed)
    values = {name: p.value(p.dimension.value_at(rng.random())) for name, p in space.parameters.items()}
    config, _ = space.config(values)
    assert (
        TuneSpace.from_json(json.loads(json.dumps(space.to_json(), allow_nan=False))).config(values)[0]
        == config
    )
    found, problems = space.read(config)
    assert not problems + space.unknown_entries(config)
    assert space.config(found)[0] == config


@pytest.mark.parametrize(
    ("space", "way"),
    [
        (lambda trial: None, "OptunaSearch"),
        ({"net": {"x": FloatDistribution(0, 1)}}, "'net/x'.*as_param_space"),
    ],
)
def test_a_space_in_optunas_forms_is_refused_with_the_way(space, way):
    with pytest.raises(ValueError, match=way):
        HHOSearch(space)
