"""The Python API. It imports no Ray, and whatever a user can put right raises `TcamError`."""

from tcam.api.building import build_index
from tcam.api.describing import Findings, describe
from tcam.api.index import Index, Match, open_index
from tcam.export.types import ObjectFrame

__all__ = ["Findings", "Index", "Match", "ObjectFrame", "build_index", "describe", "open_index"]
