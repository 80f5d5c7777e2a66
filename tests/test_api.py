"""Every public name has a full signature and a full docstring."""

import inspect
import re
import subprocess
import sys
from enum import Enum

import pytest

import unseen
from unseen import plots
from unseen.measures import bounds, classes, random_sets

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (unseen, plots, bounds, classes, random_sets)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
# Their subclasses take only the arguments that Python gives them, and need only an example.
BUILT_IN = (BaseException, Enum, list, tuple)


def has_own_parameters(each):
    is_named_tuple = hasattr(each, "_fields")
    return is_named_tuple or not (inspect.isclass(each) and issubclass(each, BUILT_IN))


WITH_PARAMETERS = [name for name, each in PUBLIC.items() if has_own_parameters(each)]


def parameters(name):
    return [each for each in inspect.signature(PUBLIC[name]).parameters.values() if not each.name.startswith("_")]


def documented(docstring):
    """The names before a colon under Args or Attributes. Several may share a line."""
    sections = re.findall(r"^(?:Args|Attributes):\n((?: .*\n?)+)", docstring, re.MULTILINE)
    return set(re.findall(r"\w+", " ".join(re.findall(r"^    (\w+(?:,\s+\w+)*):", "".join(sections), re.MULTILINE))))


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_every_option_is_named_and_typed(name):
    assert [each.name for each in parameters(name) if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD)] == []
    assert [each.name for each in parameters(name) if each.annotation is each.empty] == []
    if inspect.isfunction(PUBLIC[name]):
        assert "return" in PUBLIC[name].__annotations__


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_the_docstring_names_each_parameter(name):
    named = documented(inspect.getdoc(PUBLIC[name]))
    assert [each.name for each in parameters(name) if each.name not in named] == []


@pytest.mark.parametrize("name", WITH_PARAMETERS)
def test_the_docstring_says_what_results(name):
    each = PUBLIC[name]
    if inspect.isclass(each):
        assert "\nAttributes:\n" in inspect.getdoc(each)
    elif inspect.signature(each).return_annotation not in (None, "None"):
        assert re.search(r"^(Returns|Yields):$", inspect.getdoc(each), re.MULTILINE)


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_has_an_example(name):
    assert ">>> " in PUBLIC[name].__doc__


def test_the_modules_of_measures_need_no_import_of_their_own():
    code = "import unseen; print(unseen.vc_dimension(unseen.measures.classes.neighbourhoods([(1, 2), (2, 3)])).value)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "1\n"
