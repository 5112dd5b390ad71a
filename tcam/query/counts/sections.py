"""Checks the outline of an areas file: its cameras, and the sections that each has."""

from collections.abc import Mapping
from typing import Any

from tcam.errors import UsageError
from tcam.io.storage import composed

LINE = "line"
ZONE = "zone"
GROUND = "ground"
CLASSES = "classes"
EVERY_CAMERA = "*"

_TITLES = {"lines": LINE, "line": LINE, "zones": ZONE, "zone": ZONE, GROUND: GROUND, CLASSES: CLASSES}
_EXAMPLE = "gate: {lines: {kerb: [0.5, 0, 0.5, 1]}, zones: {bay: [0, 0.5, 0.4, 0.5, 0.4, 1]}}"


def sections_by_camera(document: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    """Returns each camera with its sections. Those that stand outside any camera are for all of them."""
    if not (isinstance(document, Mapping) and document):
        raise UsageError(f"{name} names no camera with its lines or zones. Write it as: {_EXAMPLE}")
    general = {}
    cameras = []
    for key, value in document.items():
        if _is_section(_title(key), value):
            general[key] = value
        else:
            cameras.append((composed(str(key)).strip(), _sections(value or {}, key, name)))
    if general:
        cameras.insert(0, (EVERY_CAMERA, _sections(general, EVERY_CAMERA, name)))
    return cameras


def _title(key: object) -> str:
    return str(key).strip().lower()


def _is_section(title: str, value: Any) -> bool:
    """Tells a section from a camera of the same name, such as one on the `ground` floor, which has sections itself."""
    if title not in ("lines", "zones", GROUND, CLASSES):
        return False
    if not isinstance(value, Mapping):
        return True
    return not any(_title(key) in ("lines", "zones") and isinstance(part, Mapping) for key, part in value.items())


def _sections(titled: Any, camera: object, name: str) -> dict[str, Any]:
    """Returns a camera's sections by their kind, without the empty ones."""
    no_names = UsageError(f"In {name}, {camera!r} needs its lines and zones by name, as in: {_EXAMPLE}")
    if not isinstance(titled, Mapping):
        raise no_names
    kinds = [_TITLES.get(_title(title)) for title in titled]
    sections = {}
    for kind, section in zip(kinds, titled.values(), strict=True):
        if kind is None or kinds.count(kind) > 1:
            titles = ", ".join(map(str, titled))
            raise UsageError(
                f"In {name}, {camera!r} has {titles}. It can have only `lines`, `zones`, `ground` and `classes`."
            )
        if section is None or (isinstance(section, str) and not section):
            continue
        if kind in (LINE, ZONE) and not isinstance(section, Mapping):
            raise no_names
        sections[kind] = section
    return sections
