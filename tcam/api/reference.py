"""Makes docs/reference.md from the docstrings of the public API: `python -m tcam.api.reference`."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from textwrap import dedent

import tcam

INTRODUCTION = """# API reference

`make reference` writes this page from the docstrings. [Python](python.md) shows how the calls fit together.
"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Example):\n", re.MULTILINE)
_COLUMNS = {"Args": "argument", "Attributes": "attribute"}


def public_names() -> Iterator[tuple[str, Callable[..., object]]]:
    """Yields the functions of the API, and then each class with its methods."""
    members = {name: getattr(tcam, name) for name in tcam.__all__}
    for name, member in sorted(members.items(), key=lambda item: (inspect.isclass(item[1]), is_dataclass(item[1]))):
        yield f"tcam.{name}", member
        if inspect.isclass(member):
            for method_name, method in vars(member).items():
                if inspect.isfunction(method) and not method_name.startswith("_"):
                    yield f"{name}.{method_name}", method


def sections_of(member: object) -> dict[str, str]:
    """Returns the sections of a docstring by their headings. The text before the first is under "Summary"."""
    summary, *rest = _SECTION.split(inspect.getdoc(member) or "")
    sections = {"Summary": summary.strip()}
    for heading, text in zip(rest[::2], rest[1::2], strict=True):
        sections[heading] = dedent(text).strip()
    return sections


def described_names(section: str) -> dict[str, str]:
    """Returns what a section such as Args says of each name. A line that goes on is indented."""
    return dict(line.split(": ", 1) for line in re.sub(r"\n +", " ", section).splitlines())


def reference() -> str:
    return "\n".join([INTRODUCTION, *(_entry(name, member) for name, member in public_names())])


def _entry(name: str, member: Callable[..., object]) -> str:
    level = "##" if name.startswith("tcam.") else "###"
    blocks = [f"{level} `{name}`"]
    if not inspect.isclass(member):
        parameters = [
            parameter for parameter in inspect.signature(member).parameters.values() if parameter.name != "self"
        ]
        bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
        blocks.append(f"`{name}{inspect.Signature(bare)}`")

    for heading, text in sections_of(member).items():
        if heading in _COLUMNS:
            rows = [f"| `{key}` | {meaning} |" for key, meaning in described_names(text).items()]
            blocks.append("\n".join([f"| {_COLUMNS[heading]} | meaning |", "| --- | --- |", *rows]))
        elif heading == "Returns":
            blocks.append(f"**Returns:** {text}")
        elif heading == "Example":
            blocks.append(f"```python\n{text}\n```")
        else:
            blocks.append(text)
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
