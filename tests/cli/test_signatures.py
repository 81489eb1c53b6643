import inspect
import typing

import pytest

import docevent
from docevent.integrations import ray, spacy
from docevent.jobs import Job

PUBLIC_FUNCTIONS = [
    *filter(inspect.isfunction, (getattr(docevent, name) for name in docevent.__all__)),
    *(method for name, method in inspect.getmembers(docevent.Detector, inspect.isfunction) if name[0] != "_"),
    Job.__init__,
    Job.run,
    ray.detect,
    spacy.make_component,
]


@pytest.mark.parametrize("function", PUBLIC_FUNCTIONS, ids=lambda function: function.__qualname__)
def test_public_function_has_complete_annotations_that_resolve_at_runtime(function):
    """Both calls raise NameError for a type that is imported only under TYPE_CHECKING."""
    parameter_names = set(inspect.signature(function).parameters) - {"self"}
    assert set(typing.get_type_hints(function)) == parameter_names | {"return"}
