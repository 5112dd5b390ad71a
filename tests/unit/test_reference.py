"""The docstrings of the public API, and the page that is made from them."""

import dataclasses
import inspect

import pytest

from tcam.api.reference import described_names, public_names, reference, sections_of

from support.processes import ROOT

MEMBERS = dict(public_names())


def test_the_page_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "Run `make reference`."


@pytest.mark.parametrize("name", [name for name, member in MEMBERS.items() if inspect.isfunction(member)])
def test_a_function_tells_of_each_argument_and_its_result_and_has_an_example(name):
    sections = sections_of(MEMBERS[name])
    signature = inspect.signature(MEMBERS[name])
    assert list(described_names(sections.get("Args", ""))) == [key for key in signature.parameters if key != "self"]
    assert ("Returns" in sections) == (signature.return_annotation is not None)
    assert f".{name.split('.')[1]}(" in sections["Example"]
    compile(sections["Example"], name, "exec")


@pytest.mark.parametrize("name", [name for name, member in MEMBERS.items() if dataclasses.is_dataclass(member)])
def test_a_result_tells_of_each_attribute(name):
    described = described_names(sections_of(MEMBERS[name])["Attributes"])
    assert list(described) == [field.name for field in dataclasses.fields(MEMBERS[name])]
