"""Splits a booster's prediction into a part for each feature."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import lightgbm
import numpy as np

from swarmsamplers.models.data.rows import Indices
from swarmsamplers.models.data.scaling import Matrix
from swarmsamplers.tables.cells import Floats

_LINEAR = "[linear_tree: 1]"
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class _Leaf:
    """A linear leaf: its ``value`` at its ``centre``, and its slopes from there."""

    features: Indices
    slopes: Floats
    centre: Floats
    value: float


def contributions(booster: lightgbm.Booster, matrix: Matrix, threads: int) -> Floats:
    """Give parts that add up to each score, shape (rows, scores, features + 1), the baseline last.

    These are LightGBM's SHAP values. LightGBM cannot compute them for linear leaves. So each such leaf is
    replaced by its value at its centre, and each term slope · (x − centre) is added to its own feature's
    part.
    """
    shape = len(matrix), booster.num_model_per_iteration(), matrix.shape[1] + 1
    if _LINEAR not in (text := booster.model_to_string()):
        return np.asarray(booster.predict(matrix, pred_contrib=True, num_threads=threads)).reshape(shape)
    head, *trees = re.split(r"^(?=Tree=)", re.sub(r"^tree_sizes=.*\n", "", text, flags=re.M), flags=re.M)
    leaves = [list(_leaves(tree)) for tree in trees]
    for tree, own in zip(trees, leaves, strict=True):
        values = "leaf_value=" + " ".join(repr(leaf.value) for leaf in own)
        head += re.sub(r"^leaf_value=.*$", values, tree, flags=re.M).replace("is_linear=1", "is_linear=0")
    flat = lightgbm.Booster(model_str=head.replace(_LINEAR, ""))
    parts = np.asarray(flat.predict(matrix, pred_contrib=True, num_threads=threads)).reshape(shape)

    for start in range(0, len(matrix), _BATCH_ROWS):
        rows = slice(start, start + _BATCH_ROWS)
        reached = booster.predict(matrix[rows], pred_leaf=True, num_threads=threads)
        for index, numbers in enumerate(np.reshape(reached, (-1, len(leaves))).T):
            _add_slopes(parts[rows, index % shape[1]], matrix[rows], leaves[index], numbers)
    return parts


def _add_slopes(parts: Floats, matrix: Matrix, leaves: list[_Leaf], reached: Indices) -> None:
    for number in np.unique(reached):
        leaf = leaves[number]
        cells = np.ix_(np.flatnonzero(reached == number), leaf.features)
        terms = (matrix[cells] - leaf.centre) * leaf.slopes
        # A row that lacks one of the leaf's features gets the leaf's plain value.
        parts[cells] += np.where(np.isnan(terms).any(axis=1, keepdims=True), 0, terms)


def _leaves(tree: str) -> Iterator[_Leaf]:
    """Read the leaves of one tree from LightGBM's text form."""
    fields = dict(re.findall(r"^(\w+)=(.*)$", tree, re.M))

    def read(name: str, kind: type = float) -> Floats:
        return np.array(fields.get(name, "").split(), kind)

    plain = read("leaf_value")
    if "leaf_const" not in fields:
        yield from (_Leaf(np.arange(0), plain[:0], plain[:0], value) for value in plain.tolist())
        return
    # A child below 0 is the leaf ~child. A parent always comes before its children.
    paths: dict[int, list[tuple[int, float, bool]]] = {0: [], ~0: []}
    splits = read("split_feature", int), read("threshold"), read("left_child", int), read("right_child", int)
    for node, (feature, threshold, left, right) in enumerate(zip(*splits, strict=True)):
        paths[left] = [*paths[node], (feature, threshold, False)]
        paths[right] = [*paths[node], (feature, threshold, True)]
    ends = np.cumsum(read("num_features", int), dtype=np.intp)[:-1]
    features, slopes = np.split(read("leaf_features", int), ends), np.split(read("leaf_coeff"), ends)
    for leaf, intercept in enumerate(read("leaf_const")):
        centre = np.array([_centre(paths[~leaf], feature) for feature in features[leaf]])
        value = intercept
        if steepness := slopes[leaf] @ slopes[leaf]:
            # Move to the nearest point at which the leaf gives its plain value, the mean of its rows.
            value = plain[leaf]
            centre += slopes[leaf] * (value - intercept - slopes[leaf] @ centre) / steepness
        yield _Leaf(features[leaf].astype(int), slopes[leaf], centre, float(value))


def _centre(path: list[tuple[int, float, bool]], feature: int) -> float:
    """Give a typical value of a standardised feature between the thresholds on the way to a leaf."""
    low = max((cut for f, cut, above in path if f == feature and above), default=-np.inf)
    high = min((cut for f, cut, above in path if f == feature and not above), default=np.inf)
    margin = min(0.5, (high - low) / 2)
    return float(min(max(0.0, low + margin), high - margin))
