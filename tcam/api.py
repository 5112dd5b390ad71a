"""The Python API. Nothing here starts Ray, and whatever a user can put right raises `TcamError`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath

import duckdb
import pandas as pd
import pyarrow as pa

from tcam.config.presets import Overrides
from tcam.index import reader
from tcam.index.survey import require_sound
from tcam.query.counts.areas import gather_areas
from tcam.query.counts.counting import count
from tcam.query.hits import HITS, SHOWN
from tcam.query.search import search
from tcam.query.similar import search_like
from tcam.query.sql import connect, select

Location = str | PathLike[str]
Points = Sequence[float] | Sequence[Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Rows of the tables of these names."""

    entities: pd.DataFrame
    expressions: pd.DataFrame
    regions: pd.DataFrame
    videos: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Match:
    """What a sentence refers to in a video. `regions` has a box and a mask for each tracked frame of the span."""

    score: float
    start_s: float
    end_s: float
    track_ids: list[int]
    regions: pd.DataFrame


def describe(
    video: Location | Iterable[Location],
    *,
    preset: str = "light",
    model: Location | None = None,
    bank: Location | None = None,
    settings: Mapping[str, object] | None = None,
) -> Findings:
    """Finds and captions what moves in a video, or in several, in this process. It stores nothing."""
    from tcam.stages.describe import describe_videos  # imports torch

    assignments = [f"{name}={'' if value is None else value}" for name, value in (settings or {}).items()]
    model_name, bank_name = (None if each is None else fspath(each) for each in (model, bank))
    locations = [fspath(video)] if isinstance(video, str | PathLike) else [fspath(each) for each in video]
    tables = describe_videos(locations, Overrides(preset, None, assignments).over(), model_name, bank_name)
    return Findings(**{name: rows.to_pandas() for name, rows in tables.items()})


def open_index(location: Location, *, device: str = "auto") -> "Index":
    """A local folder, or one on S3. `device` is where searching and grounding run their models: auto, cpu or cuda."""
    return Index(location, device=device)


class Index:
    """Reads an index, and never changes it. Each call sees what has been published by then."""

    def __init__(self, location: Location, *, device: str = "auto") -> None:
        self._stored = reader.Index.at(fspath(location), device)

    def __repr__(self) -> str:
        return f"tcam.open_index({self._stored.root!r})"

    def table(self, name: str, *, columns: Sequence[str] | None = None, where: str | None = None) -> pd.DataFrame:
        """A table, or the view `findings`. `where` is a condition in DuckDB's SQL."""
        return select(self._stored, name, columns, where).to_pandas()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """With a view of each table, and `findings`."""
        return connect(self._stored)

    def search(self, text: str, *, limit: int = HITS, where: str | None = None) -> pd.DataFrame:
        """The moments that fit best, best first. `where` is a condition on `findings`."""
        return search(self._stored, text, limit, where).select(SHOWN).to_pandas()

    def search_like(self, example: Location, *, limit: int = HITS, where: str | None = None) -> pd.DataFrame:
        """The objects that look most like an entity of this index, given by its id, or like a picture file."""
        return search_like(self._stored, fspath(example), limit, where).select(SHOWN).to_pandas()

    def count(
        self,
        *,
        lines: Mapping[str, Points] | None = None,
        zones: Mapping[str, Points] | None = None,
        areas: Location | None = None,
        every: str | None = None,
        where: str | None = None,
        events: bool = False,
    ) -> pd.DataFrame:
        """Crossings of lines and visits to zones, as in `count(lines={"gate": [0.5, 0, 0.5, 1]}, every="15m")`."""
        gathered = gather_areas(lines or {}, zones or {}, [] if areas is None else [fspath(areas)])
        return count(self._stored, gathered, every, where, events)

    def ground(self, video: Location, text: str) -> Match | None:
        """None where nothing fits. `video` is an id, a URI, a path inside the archive or a file name."""
        from tcam.query.ground import ground_text  # imports torch

        require_sound(self._stored)
        if not (found := ground_text(self._stored, self._stored.find_video(fspath(video)), text)):
            return None
        span = {"start_s": found.start_s, "end_s": found.end_s}
        regions = pa.Table.from_pylist(found.regions).to_pandas()
        return Match(score=found.score, track_ids=found.track_ids, regions=regions, **span)
