"""Brings a labelled data set into the extraction tables, once for each choice of extraction settings."""

import json
from dataclasses import dataclass

from pipelines.cluster import require_shared
from pipelines.embedding import store_embeddings
from pipelines.extract import extract
from pipelines.indexing import fetch_models
from pipelines.terminal import waiting
from tcam.archive.changes import Changes, find_changes
from tcam.datasets.catalogue import Source
from tcam.datasets.labels import LabelledVideo, refusal
from tcam.errors import TcamError, UsageError
from tcam.presets import Layer
from tcam.settings import Settings
from tcam.storage import digest, require_writable
from tcam.tables.index import MANIFEST, Index, Row
from tcam.tables.writer import writing

TUBE_OVERRUN_FRAMES = 10  # HC-STVG numbered the frames of a resampled copy, which can have a few more
OTHER_TABLES = "Pass --tables with a folder or URL that every node can write to."


def frame_rate_of(source: Source) -> Layer:
    return {"folder_fps": source.reader.folder_fps} if source.reader.folder_fps else {}


@dataclass(frozen=True)
class Split:
    index: Index
    settings: Settings
    videos: list[LabelledVideo]
    changes: Changes

    @staticmethod
    def index_of(source: Source, settings: Settings) -> Index:
        return Index(f"{source.tables}/{digest(json.dumps(settings.extraction).encode())}")

    @classmethod
    def read(cls, source: Source, name: str, settings: Settings, masks: bool = False) -> "Split":
        """Checks all that can be checked without Ray."""
        index = cls.index_of(source, settings)
        try:
            require_writable(source.tables)
        except TcamError as error:
            raise TcamError(f"{error}. {OTHER_TABLES}") from error
        with waiting(f"Reading {source.name}"):
            videos = [video for video in source.reader.videos(name) if video.referrals]
        if not videos:
            raise UsageError(f"The split {name!r} of {source.name} has no sentence.")
        changes = find_changes([video.entry for video in videos], index.videos(), retry_failed=True)
        fetch_models(settings, tracks=bool(changes.to_extract), masks=masks)
        return cls(index, settings, videos, changes)

    def sentences(self) -> list[str]:
        return sorted({referral.text for video in self.videos for referral in video.referrals})

    def embed(self, texts: list[str]) -> str:
        """Where the embeddings of these texts are kept, beside the tables. Needs Ray."""
        store_embeddings(texts, uri := f"{self.index.root}/banks/{digest(repr(texts).encode())}.npy", self.settings)
        return uri

    def extracted(self) -> list[tuple[LabelledVideo, Row]]:
        """Each video with its row of `videos`. Needs Ray."""
        changes = self.changes
        with writing(self.index, self.settings.extraction) as writer:
            require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
            writer.amend(changes.amended)
            if changes.to_extract:
                require_shared(changes.to_extract[0].uri, "Put the data set where every node can read it.")
                extract(writer, changes.to_extract, self.settings)
        rows = {row["uri"]: row for row in self.index.videos()}
        pairs = [(video, rows[video.entry.uri]) for video in self.videos]
        if problems := [problem for pair in pairs if (problem := _problem(*pair))]:
            raise refusal("the data set", problems)
        return pairs


def _problem(video: LabelledVideo, row: Row) -> str | None:
    if row["status"] != "ok":
        return f"{row['uri']}: {row['error']}"
    for referral in (each for each in video.referrals if each.frames):
        last = referral.frames[-1]
        if max(referral.frames[0], last - TUBE_OVERRUN_FRAMES * (referral.tube is not None)) >= row["n_frames"]:
            return f"{row['uri']} has {row['n_frames']} frames, counted from 0, but frame {last} is labelled"
    return None
