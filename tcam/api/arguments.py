"""Turns the arguments that the API's calls share into what the library takes."""

from collections.abc import Mapping
from os import PathLike, fspath

from tcam.config.presets import Overrides, flatten
from tcam.errors import UsageError
from tcam.io.times import parse_duration

Location = str | PathLike[str]


def optional_path(location: Location | None) -> str | None:
    return None if location is None else fspath(location)


def overrides_of(preset: str | None, config: Location | None, settings: Mapping[str, object] | None) -> Overrides:
    """Reads each setting as `--set` would. A section's settings may be nested, or have dotted names."""
    if not isinstance(settings, Mapping | None):
        raise UsageError(f"settings must map names to values, as in {{'masks': 'sam2'}}, and not be {settings!r}.")
    assignments = []
    for name, value in flatten(settings or {}).items():
        assignments.append(f"{name}=" if value is None else f"{name}={value}")
    overrides = Overrides(preset, optional_path(config), assignments)
    overrides.over()  # a mistake shows at once
    return overrides


def seconds_of(every: str | float | None) -> float:
    """Takes a number of seconds or a text such as "1s". None stands for every frame."""
    if every is None:
        return 0.0
    if isinstance(every, str):
        return parse_duration(every)
    if not every >= 0:  # NaN is refused too
        raise UsageError(f"every must be 0 seconds or more, not {every:g}.")
    return float(every)
