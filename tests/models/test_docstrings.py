"""``help`` on a public class or function is enough to use it."""

import doctest
import inspect
import re

import pytest

from swarmsamplers import models

CALLABLES = [getattr(models, name) for name in models.__all__ if name != "Comparison"]


@pytest.mark.parametrize("public", CALLABLES, ids=lambda public: public.__name__)
def test_a_docstring_lists_each_argument_and_its_example_runs(public, tmp_path, monkeypatch):
    text = inspect.getdoc(public)
    arguments = text.split("Args:\n")[1].split("\n\n")[0]
    assert re.findall(r"^    \**(\w+):", arguments, re.M) == list(inspect.signature(public).parameters)
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(text, {public.__name__: public}, public.__name__, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert failed == 0 < attempted
