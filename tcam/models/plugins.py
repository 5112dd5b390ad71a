"""Finds the models that other packages provide as entry points."""

from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Any

from tcam.errors import TcamError, UsageError


def find_plugin(kind: str, name: str, built_in: Sequence[str]) -> Callable[..., Any]:
    """Returns the factory of a detector or a captioner. A name only chooses among installed packages."""
    installed = entry_points(group=f"tcam.{kind}s")
    if name not in installed.names:
        choices = ", ".join([*built_in, *sorted(installed.names)])
        raise UsageError(f"There is no {kind} {name!r}. Install its plug-in, or choose from: {choices}.")
    try:
        return installed[name].load()
    except (ImportError, AttributeError) as error:
        raise TcamError(f"The plug-in of the {kind} {name!r} cannot be loaded: {error}") from error
