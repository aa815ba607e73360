import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from swarmsamplers.models.bp import Network, training
from swarmsamplers.models.bp import network as network_module
from swarmsamplers.models.bp.inputs import InputShape, ScaledRows
from swarmsamplers.models.bp.losses import LogLoss
from swarmsamplers.models.bp.starts import HiddenWeights, ordinary_start
from swarmsamplers.models.bp.training import _normal_equations

quick = settings(max_examples=25, deadline=None, derandomize=True)


@st.composite
def problems(draw):
    network = Network(tuple(draw(st.lists(st.integers(1, 4), min_size=3, max_size=5))))
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 999))), draw(st.integers(2, 30))
    x, y = rng.normal(size=(network.sizes[0], n_rows)), rng.normal(size=(network.sizes[-1], n_rows))
    return network, rng.uniform(-1.5, 1.5, network.n_weights), x, y


def test_output_matches_a_hand_worked_case():
    # Two hidden units: 1·x1 + 3·x2 + 0.5 and 2·x1 + 4·x2 - 0.5; the output is 10·h1 + 20·h2 + 7.
    weights = np.array([1, 2, 3, 4, 0.5, -0.5, 10, 20, 7])
    output = Network((2, 2, 1)).outputs(weights, np.array([[0.1], [-0.2]]))
    assert output.item() == pytest.approx(10 * np.tanh(0.0) + 20 * np.tanh(-1.1) + 7)


@quick
@given(problems())
def test_vector_converts_to_layers_and_back(problem):
    network, weights, x, _ = problem
    layers = network.to_layers(weights)
    assert np.array_equal(network.to_vector(layers), weights)
    values = x.T
    for matrix, biases in layers[:-1]:
        values = np.tanh(values @ matrix + biases)
    assert np.allclose(values @ layers[-1][0] + layers[-1][1], network.outputs(weights, x).T)


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match=r"4-6-1 network has 37 weights.*\(36,\)"):
        Network((4, 6, 1)).to_layers(np.zeros(36))
    with pytest.raises(ValueError, match="layers of shapes"):
        Network((1, 2, 1)).to_vector([(np.zeros((2, 1)), np.zeros(2)), (np.zeros((2, 1)), np.zeros(1))])


@quick
@given(problems())
def test_derivatives_match_finite_differences(problem):
    network, weights, x, y = problem
    numeric = approx_fprime(weights, lambda w: network.outputs(w, x).ravel())
    jacobian = network.jacobian(weights, x).reshape(len(weights), -1)
    assert np.allclose(jacobian.T, numeric, atol=1e-5)
    errors = (network.outputs(weights, x) - y).ravel()
    sse, gradient = network.deviance_and_gradient(weights, x, y)
    assert sse == pytest.approx(errors @ errors)
    assert np.allclose(gradient, 2 * jacobian @ errors)


def test_chunks_do_not_change_results(monkeypatch):
    network, rng = Network((3, 5, 2)), np.random.default_rng(0)
    population, x, y = rng.normal(size=(7, 32)), rng.normal(size=(3, 2500)), rng.normal(size=(2, 2500))
    one_by_one = [np.mean((network.outputs(weights, x) - y) ** 2) for weights in population]
    whole = list(training.train(network, population[0], x, y, 3))[-1].weights
    monkeypatch.setattr(network_module, "CHUNK", 100)
    assert np.allclose(network.mean_loss(population, x, y), one_by_one)
    assert np.allclose(list(training.train(network, population[0], x, y, 3))[-1].weights, whole)


@pytest.mark.slow
def test_a_long_table_needs_little_memory():
    network, rng = Network((4, 20, 1)), np.random.default_rng(0)
    population, x, y = rng.normal(size=(30, 121)), rng.normal(size=(4, 50_000)), rng.normal(size=(1, 50_000))
    tracemalloc.start()
    network.mean_loss(population, x, y)  # 240 MB if done at once
    list(training.train(network, population[0], x, y, 1))  # the whole Jacobian is 48 MB
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


@quick
@given(problems(), st.booleans(), st.sampled_from([0, 1000]))
def test_training_never_ends_worse_than_it_began(problem, regularize, max_lm_weights):
    network, start, x, y = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "MAX_LM_WEIGHTS", max_lm_weights)
        epochs = list(training.train(network, start, x, y, 8, np.arange(len(x)) if regularize else None))

    def objective(weights, penalty):
        return np.sum((network.outputs(weights, x) - y) ** 2) + penalty @ weights**2

    assert 1 < len(epochs) <= 9
    assert epochs[-1].penalty.any() == regularize
    for epoch in epochs[1:]:
        assert objective(epoch.weights, epoch.penalty) <= objective(start, epoch.penalty)
    assert not np.array_equal(epochs[1].weights, start)


def test_plain_training_takes_marquardts_step_and_stops_at_the_goal():
    network, rng = Network((2, 3, 1)), np.random.default_rng(1)
    truth, x = rng.normal(size=13), rng.normal(size=(2, 200))
    y, start = network.outputs(truth, x), truth + rng.normal(0, 0.05, 13)
    epochs = list(training.train(network, start, x, y, 100))
    jacobian, errors = network.jacobian(start, x)[:, 0], (network.outputs(start, x) - y)[0]
    step = np.linalg.solve(jacobian @ jacobian.T + 1e-3 * np.eye(13), jacobian @ errors)
    assert np.allclose(epochs[1].weights, start - step)
    assert epochs[-1].loss <= 1e-6 < epochs[-2].loss


def test_regularisation_fades_useless_inputs():
    network, rng = Network((5, 6, 1)), np.random.default_rng(0)
    x = rng.normal(size=(5, 200))
    y = np.sin(2 * x[:1]) + rng.normal(0, 0.2, 200)
    last = list(training.train(network, ordinary_start(network, 0), x, y, 50, np.arange(5)))[-1]
    strength = np.linalg.norm(network.to_layers(last.weights)[0][0], axis=1)
    assert np.median(strength[1:]) < 0.1 * strength[0]
    assert last.expected_loss == pytest.approx(0.04, rel=0.3)


def test_solved_fitness_is_the_penalised_error_of_the_start_it_gives():
    network, rng = Network((3, 5, 4, 2)), np.random.default_rng(0)
    layout = InputShape([None] * 3, [False] * 3)
    rows = ScaledRows.scaled(rng.normal(size=(80, 3)), rng.normal(size=(80, 2)), layout, classic=False)
    space = HiddenWeights(network, rows, 0)
    positions = rng.uniform(-3, 3, (4, space.size))
    for position, fitness in zip(positions, space.fitness(positions), strict=True):
        weights = space.weights(position)
        ridge = np.sum(network.to_layers(weights)[-1][0] ** 2) / rows.y.size
        assert fitness == pytest.approx(network.mean_loss(weights[None], rows.x, rows.y)[0] + ridge, rel=1e-4)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_log_losss_slope_and_curvature_match_finite_differences(outputs):
    rng = np.random.default_rng(0)
    network = Network((2, 3, outputs), LogLoss())
    weights, x, roots = rng.normal(size=network.n_weights), rng.normal(size=(2, 30)), rng.random(30)
    # At the network's own probabilities, the Gauss-Newton curvature is the exact one.
    own = network.loss.expected(network.outputs(weights, x), np.empty((outputs, 30)))
    labels = np.eye(max(outputs, 2))[rng.integers(max(outputs, 2), size=30)].T[-outputs:]

    def deviance(weights, y=labels):
        return network.deviance_and_gradient(weights, x, y, roots)

    slope = approx_fprime(weights, lambda w: deviance(w)[0])
    np.testing.assert_allclose(deviance(weights)[1], slope, atol=1e-4)
    np.testing.assert_allclose(2 * _normal_equations(network, weights, x, labels, roots)[1], slope, atol=1e-4)
    curvature = approx_fprime(weights, lambda w: deviance(w, own)[1])
    np.testing.assert_allclose(
        2 * _normal_equations(network, weights, x, own, roots)[0], curvature, atol=1e-3
    )
