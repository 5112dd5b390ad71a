"""Brings a labelled data set into the extraction tables, once for each choice of extraction settings."""

import json
import time
from dataclasses import dataclass

from pipelines.cluster import require_shared
from pipelines.embedding import store_embeddings
from pipelines.models import fetch_models
from pipelines.rounds import Rounds
from pipelines.tally import Tally
from pipelines.terminal import console, waiting
from tcam.archive.changes import Changes, find_changes
from tcam.datasets.catalogue import Source
from tcam.datasets.labels import LabelledVideo, refusal
from tcam.errors import TcamError, UsageError
from tcam.presets import Layer
from tcam.settings import Settings
from tcam.storage import digest, require_writable
from tcam.tables.drafts import Draft, extraction_id
from tcam.tables.index import MANIFEST, Index, Row
from tcam.tables.lock import BusyError
from tcam.tables.publisher import Publisher
from tcam.tables.writer import writing

BUSY_PAUSE_S = 10
TUBE_OVERRUN_FRAMES = 10  # HC-STVG numbered the frames of a resampled copy, which can have a few more
OTHER_TABLES = "Pass --tables with a folder or URL that every node can write to."


def frame_rate_of(source: Source) -> Layer:
    return {"folder_fps": source.reader.folder_fps} if source.reader.folder_fps else {}


@dataclass(frozen=True)
class Split:
    index: Index
    settings: Settings
    videos: list[LabelledVideo]
    name: str  # of the data set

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
        split = cls(index, settings, videos, source.name)
        fetch_models(settings, tracks=bool(split._changes(index.videos()).to_extract), masks=masks)
        return split

    def sentences(self) -> list[str]:
        return sorted({referral.text for video in self.videos for referral in video.referrals})

    def embed(self, texts: list[str]) -> str:
        """Where the embeddings of these texts are kept, beside the tables. Needs Ray."""
        store_embeddings(texts, uri := f"{self.index.root}/banks/{digest(repr(texts).encode())}.npy", self.settings)
        return uri

    def extracted(self) -> list[tuple[LabelledVideo, Row]]:
        """Each video with its row of `videos`. Needs Ray."""
        indexed = self.index.videos()
        if (changes := self._changes(indexed)).to_extract or changes.amended:
            indexed = self._extract_in_turn()
        require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
        rows = {row["uri"]: row for row in indexed}
        pairs = [(video, rows[video.entry.uri]) for video in self.videos]
        if problems := [problem for pair in pairs if (problem := _problem(*pair))]:
            raise refusal("the data set", problems)
        return pairs

    def _changes(self, indexed: list[Row]) -> Changes:
        return find_changes(self.name, [video.entry for video in self.videos], indexed, retry_failed=True)

    def _extract_in_turn(self) -> list[Row]:
        """Several trainings may start on one data set together."""
        has_waited = False
        while True:
            try:
                return self._extract()
            except BusyError:
                if not has_waited:
                    console.print(f"Waiting for another run that extracts into {self.index.root}.")
                has_waited = True
                time.sleep(BUSY_PAUSE_S)

    def _extract(self) -> list[Row]:
        with writing(self.index) as writer:
            writer.record(settings=self.settings.extraction)
            writer.create_tables()
            require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
            publisher, tally = Publisher(writer, indexed := self.index.videos()), Tally()
            changes, staged_as = self._changes(indexed), extraction_id(self.settings)
            drafts = [Draft(self.index, row, staged_as, new_clips=True) for row in changes.to_extract]
            amended = [Draft(self.index, row, staged_as) for row in changes.amended]
            publisher.publish([*amended, *(draft for draft in drafts if draft.row["status"])])
            if queue := [draft for draft in drafts if not draft.row["status"]]:
                require_shared(queue[0].row["uri"], "Put the data set where every node can read it.")
                Rounds(publisher, self.settings, None, tally).work(queue)
        if tally.setbacks:
            raise refusal("the data set", [f"{each.uri}: {each.reason}" for each in tally.setbacks.values()])
        return list(publisher.videos.values())


def _problem(video: LabelledVideo, row: Row) -> str | None:
    if row["status"] != "ok":
        return f"{row['uri']}: {row['error']}"
    for referral in (each for each in video.referrals if each.frames):
        last = referral.frames[-1]
        if max(referral.frames[0], last - TUBE_OVERRUN_FRAMES * (referral.tube is not None)) >= row["n_frames"]:
            return f"{row['uri']} has {row['n_frames']} frames, counted from 0, but frame {last} is labelled"
    return None
