"""``help`` on a public class or function is enough to use it."""

import dataclasses
import doctest
import inspect
import re
from pathlib import Path

import pytest

import swarmsamplers
import tests.local_ray  # noqa: F401  Its settings keep an example from starting a plain Ray.
from swarmsamplers import models, optuna, ray

PUBLIC = {
    name: getattr(module, name) for module in (swarmsamplers, optuna, ray, models) for name in module.__all__
}
RESULTS = {"Comparison", "Summary"}  # users get these, and never make them


def arguments(public):
    names = list(inspect.signature(public).parameters)
    if "constants" in names and hasattr(public, "algorithm"):
        return {*names[:-1], *(field.name for field in dataclasses.fields(public.algorithm))}
    return set(names)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in PUBLIC if callable(PUBLIC[name]) and name not in RESULTS])
def test_a_docstring_lists_each_argument_and_its_example_runs(name, tmp_path, monkeypatch):
    text = inspect.getdoc(public := PUBLIC[name])
    listed = text.partition("Args:\n")[2].split("\n\n")[0]
    assert set(re.findall(r"^    \**(\w+):", listed, re.M)) == arguments(public)
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {name: public}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert failed == 0 < attempted


def test_the_reference_lists_every_public_class_and_function():
    page = (Path(__file__).parents[1] / "docs/reference.md").read_text(encoding="utf-8")
    listed = re.findall(r"^::: .*\.(\w+)$", page, re.M)
    assert sorted(listed) == sorted(name for name, public in PUBLIC.items() if callable(public))
