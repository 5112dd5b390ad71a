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
    """What `describe` has found. Each data frame has the columns of the index's table of the same name."""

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
    """Finds and captions what moves in a video, or in several. It runs in this process and stores nothing."""
    from tcam.stages.standalone import describe_videos  # imports torch

    assignments = []
    for name, value in (settings or {}).items():
        assignments.append(f"{name}=" if value is None else f"{name}={value}")
    overrides = Overrides(preset=preset, assignments=assignments)

    model_name = None if model is None else fspath(model)
    bank_name = None if bank is None else fspath(bank)
    videos = [video] if isinstance(video, str | PathLike) else video
    locations = [fspath(location) for location in videos]

    tables = describe_videos(locations, overrides.over(), model_name, bank_name)
    data_frames = {name: table.to_pandas() for name, table in tables.items()}
    return Findings(**data_frames)


def open_index(location: Location, *, device: str = "auto") -> "Index":
    """Opens the index in a local folder or on S3.

    `device` is where searching and grounding run their models: auto, cpu or cuda.
    """
    return Index(location, device=device)


class Index:
    """Reads an index, and never changes it. Each call sees what has been published by then."""

    def __init__(self, location: Location, *, device: str = "auto") -> None:
        self._stored = reader.Index.at(fspath(location), device)

    def __repr__(self) -> str:
        return f"tcam.open_index({self._stored.root!r})"

    def table(self, name: str, *, columns: Sequence[str] | None = None, where: str | None = None) -> pd.DataFrame:
        """Returns a table, or the view `findings`. `where` is a condition in DuckDB's SQL."""
        return select(self._stored, name, columns, where).to_pandas()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """Returns a DuckDB connection that has a view of each table, and the view `findings`."""
        return connect(self._stored)

    def search(self, text: str, *, limit: int = HITS, where: str | None = None) -> pd.DataFrame:
        """Returns the moments that fit a text best, best first. `where` is a condition on `findings`."""
        hits = search(self._stored, text, limit, where)
        return hits.select(SHOWN).to_pandas()

    def search_like(self, example: Location, *, limit: int = HITS, where: str | None = None) -> pd.DataFrame:
        """Returns the objects that look most like an example: the id of an entity of this index, or a picture file."""
        hits = search_like(self._stored, fspath(example), limit, where)
        return hits.select(SHOWN).to_pandas()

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
        """Counts the crossings of lines and the visits to zones.

        For example, `count(lines={"gate": [0.5, 0, 0.5, 1]}, every="15m")` gives totals for each quarter of an hour.
        """
        area_files = [] if areas is None else [fspath(areas)]
        all_areas = gather_areas(lines or {}, zones or {}, area_files)
        return count(self._stored, all_areas, every, where, events)

    def ground(self, video: Location, text: str) -> Match | None:
        """Returns what a text refers to in a video, or None if nothing fits.

        `video` is an id, a URI, a path inside the archive or a file name.
        """
        from tcam.query.ground import ground_text  # imports torch

        require_sound(self._stored)
        video_row = self._stored.find_video(fspath(video))
        found = ground_text(self._stored, video_row, text)
        if not found:
            return None
        return Match(
            score=found.score,
            start_s=found.start_s,
            end_s=found.end_s,
            track_ids=found.track_ids,
            regions=pa.Table.from_pylist(found.regions).to_pandas(),
        )
