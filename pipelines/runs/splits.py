"""Brings a labelled data set into the extraction tables, once for each choice of extraction settings."""

import json
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass

from pipelines.runs.executors import open_executor
from pipelines.terminal import TerminalReporter, console, waiting
from tcam.archive.changes import Changes, find_changes
from tcam.config.presets import Layer
from tcam.config.settings import Settings
from tcam.datasets.catalogue import Source
from tcam.datasets.labels import LabelledVideo, refusal
from tcam.errors import TcamError, UsageError
from tcam.index.lock import BusyError
from tcam.index.publishing import Publisher
from tcam.index.reader import MANIFEST, Index
from tcam.index.staging import StagedVideo, extraction_id
from tcam.index.writer import writing
from tcam.io.storage import digest, require_writable
from tcam.runs.executor import Executor
from tcam.runs.rounds import Rounds
from tcam.runs.statistics import RunStatistics
from tcam.runs.weights import fetch_models, store_embeddings
from tcam.types import Row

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
        """Checks all that can be checked without an executor."""
        index = cls.index_of(source, settings)
        try:
            require_writable(source.tables)
        except TcamError as error:
            raise TcamError(f"{error}. {OTHER_TABLES}") from error
        with waiting(f"Reading {source.name}"):
            videos = [video for video in source.reader.videos(name) if video.expressions]
        if not videos:
            raise UsageError(f"The split {name!r} of {source.name} has no sentence.")
        split = cls(index, settings, videos, source.name)
        tracks = bool(split._changes(index.videos()).to_extract)
        fetch_models(settings, TerminalReporter(), tracks, masks=masks)
        return split

    def executor(self, verbose: bool) -> AbstractContextManager[Executor]:
        return open_executor(self.settings, [video.entry.size_bytes for video in self.videos], verbose)

    def sentences(self) -> list[str]:
        return sorted({expression.text for video in self.videos for expression in video.expressions})

    def embed(self, executor: Executor, texts: list[str]) -> str:
        """Where the embeddings of these texts are kept, beside the tables."""
        uri = f"{self.index.root}/banks/{digest(repr(texts).encode())}.npy"
        store_embeddings(executor, self.settings, texts, uri, TerminalReporter())
        return uri

    def extracted(self, executor: Executor) -> list[tuple[LabelledVideo, Row]]:
        """Each video with its row of `videos`."""
        indexed = self.index.videos()
        if (changes := self._changes(indexed)).to_extract or changes.amended:
            indexed = self._extract_in_turn(executor)
        executor.require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
        rows = {row["uri"]: row for row in indexed}
        pairs = [(video, rows[video.entry.uri]) for video in self.videos]
        if problems := [problem for pair in pairs if (problem := _problem(*pair))]:
            raise refusal("the data set", problems)
        return pairs

    def _changes(self, indexed: list[Row]) -> Changes:
        return find_changes(self.name, [video.entry for video in self.videos], indexed, retry_failed=True)

    def _extract_in_turn(self, executor: Executor) -> list[Row]:
        """Several trainings may start on one data set together."""
        has_waited = False
        while True:
            try:
                return self._extract(executor)
            except BusyError:
                if not has_waited:
                    console.print(f"Waiting for another run that extracts into {self.index.root}.")
                has_waited = True
                time.sleep(BUSY_PAUSE_S)

    def _extract(self, executor: Executor) -> list[Row]:
        with writing(self.index) as writer:
            writer.record(settings=self.settings.extraction)
            writer.update_tables()
            executor.require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
            publisher, statistics = Publisher(writer, indexed := self.index.videos()), RunStatistics()
            changes, staged_as = self._changes(indexed), extraction_id(self.settings)
            staged_videos = [StagedVideo(self.index, row, staged_as, new_clips=True) for row in changes.to_extract]
            amended = [StagedVideo(self.index, row, staged_as) for row in changes.amended]
            publisher.publish([*amended, *(staged for staged in staged_videos if staged.row["status"])])
            if queue := [staged for staged in staged_videos if not staged.row["status"]]:
                executor.require_shared(queue[0].row["uri"], "Put the data set where every node can read it.")
                Rounds(executor, publisher, self.settings, None, statistics, TerminalReporter()).work(queue)
        if statistics.postponed:
            raise refusal("the data set", list(map(str, statistics.postponed.values())))
        return list(publisher.videos.values())


def _problem(video: LabelledVideo, row: Row) -> str | None:
    if row["status"] != "ok":
        return f"{row['uri']}: {row['error']}"
    for expression in (each for each in video.expressions if each.frames):
        last = expression.frames[-1]
        if max(expression.frames[0], last - TUBE_OVERRUN_FRAMES * (expression.tube is not None)) >= row["n_frames"]:
            return f"{row['uri']} has {row['n_frames']} frames, counted from 0, but frame {last} is labelled"
    return None
