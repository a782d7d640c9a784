"""Every public name has a full docstring, whose examples run. In them, ``fe``, ``np`` and ``pd`` are imported."""

import doctest
import inspect
from annotationlib import Format

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import firstevent as fe


def public_names():
    for module in (fe, fe.datasets, fe.plots):
        for name in module.__all__:
            if callable(thing := getattr(module, name)):
                yield pytest.param(thing, id=f"{module.__name__}.{name}".removeprefix("firstevent."))


def public_methods(cls):
    for name, method in inspect.getmembers(cls, inspect.isroutine):
        if name in getattr(cls, "__dataclass_fields__", ()):  # a field whose default is a function
            continue
        if (
            callable(method)
            and not name.startswith("_")
            and (getattr(method, "__module__", None) or "").startswith("firstevent")
        ):
            yield method


@pytest.mark.parametrize("thing", list(public_names()))
def test_examples_run(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for test in doctest.DocTestFinder().find(thing, globs={"fe": fe, "np": np, "pd": pd}):
        runner.run(test)
    pyplot.close("all")
    assert runner.tries > 0, "it has no example"
    assert runner.failures == 0


@pytest.mark.parametrize("thing", list(public_names()))
def test_parameters_and_results_are_described(thing):
    is_class = inspect.isclass(thing)
    for each in [thing, *(public_methods(thing) if is_class else ())]:
        text = inspect.getdoc(each) or ""
        assert text, f"{each.__qualname__} has no docstring"
        if is_class and issubclass(thing, Exception):
            continue
        entries = {name.strip("* ") for line in text.splitlines() for name in line.split(" : ")[0].split(",")}
        signature = inspect.signature(each, annotation_format=Format.STRING)  # as help() shows it
        names = [name for name in signature.parameters if name != "self" and not name.startswith("_")]
        assert [name for name in names if name not in entries] == [], each.__qualname__
        assert "numpy." not in str(signature), "help() would spell out NumPy's type aliases"
        if not inspect.isclass(each) and signature.return_annotation not in (None, "None"):
            assert "Returns\n---" in text, each.__qualname__
