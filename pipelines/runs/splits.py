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
from tcam.stages.annotation_config import AnnotationConfig
from tcam.types import Row

BUSY_PAUSE_S = 10
TUBE_OVERRUN_FRAMES = 10  # HC-STVG numbered the frames of a resampled copy, which can have a few more
OTHER_TABLES = "Pass --tables with a folder or URL that every node can write to."


def frame_rate_of(source: Source) -> Layer:
    """Returns the setting for the frame rate of the data set's folders of pictures, if it has any."""
    return {"folder_fps": source.reader.folder_fps} if source.reader.folder_fps else {}


@dataclass(frozen=True)
class Split:
    """The labelled videos of one split, and the index that they are extracted into."""

    index: Index
    settings: Settings
    videos: list[LabelledVideo]
    name: str  # of the data set

    @staticmethod
    def index_of(source: Source, settings: Settings) -> Index:
        return Index(f"{source.tables}/{digest(json.dumps(settings.extraction).encode())}")

    @classmethod
    def read(cls, source: Source, name: str, settings: Settings, masks: bool = False, actions: bool = False) -> "Split":
        """Reads the split's labels, and checks all that can be checked without an executor."""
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
        changes = split._changes(index.videos())
        fetch_models(settings, TerminalReporter(), tracks=bool(changes.to_extract), masks=masks, actions=actions)
        return split

    def executor(self, verbose: bool) -> AbstractContextManager[Executor]:
        return open_executor(self.settings, [video.entry.size_bytes for video in self.videos], verbose)

    def sentences(self) -> list[str]:
        """Returns the split's distinct sentences, sorted."""
        texts: set[str] = set()
        for video in self.videos:
            texts.update(expression.text for expression in video.expressions)
        return sorted(texts)

    def embed(self, executor: Executor, texts: list[str]) -> str:
        """Stores the embeddings of these texts beside the tables, and returns their URI."""
        uri = f"{self.index.root}/banks/{digest(repr(texts).encode())}.npy"
        store_embeddings(executor, self.settings, texts, uri, TerminalReporter())
        return uri

    def extracted(
        self, executor: Executor, annotation: AnnotationConfig | None = None
    ) -> list[tuple[LabelledVideo, Row]]:
        """Extracts the videos that need it, and annotates them if asked to. Returns each with its row of `videos`."""
        indexed = self.index.videos()
        changes = self._changes(indexed)
        if changes.to_extract or changes.amended or self._to_annotate(indexed, annotation):
            indexed = self._extract_in_turn(executor, annotation)
        executor.require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)

        rows = {row["uri"]: row for row in indexed}
        pairs = [(video, rows[video.entry.uri]) for video in self.videos]
        problems = []
        for video, row in pairs:
            problem = _problem(video, row)
            if problem:
                problems.append(problem)
        if problems:
            raise refusal("the data set", problems)
        return pairs

    def _changes(self, indexed: list[Row]) -> Changes:
        return find_changes(self.name, [video.entry for video in self.videos], indexed, retry_failed=True)

    def _to_annotate(self, indexed: list[Row], annotation: AnnotationConfig | None) -> list[Row]:
        if annotation is None:
            return []
        uris = {video.entry.uri for video in self.videos}
        own = [row for row in indexed if row["uri"] in uris and row["status"] == "ok"]
        return [row for row in own if row["annotation_id"] != annotation.annotation_id]

    def _extract_in_turn(self, executor: Executor, annotation: AnnotationConfig | None) -> list[Row]:
        """Extracts as soon as the index is free, since several trainings may start on one data set together."""
        has_waited = False
        while True:
            try:
                return self._extract(executor, annotation)
            except BusyError:
                if not has_waited:
                    console.print(f"Waiting for another run that extracts into {self.index.root}.")
                has_waited = True
                time.sleep(BUSY_PAUSE_S)

    def _extract(self, executor: Executor, annotation: AnnotationConfig | None) -> list[Row]:
        statistics = RunStatistics()
        with writing(self.index) as writer:
            writer.record(settings=self.settings.stored)
            writer.update_tables()
            executor.require_shared(f"{self.index.root}/{MANIFEST}", OTHER_TABLES)
            indexed = self.index.videos()
            publisher = Publisher(writer, indexed)
            changes = self._changes(indexed)

            staged_as = extraction_id(self.settings)
            to_extract = [StagedVideo(self.index, row, staged_as, new_clips=True) for row in changes.to_extract]
            amended = [StagedVideo(self.index, row, staged_as) for row in changes.amended]
            # A video that already has a status has failed in the listing.
            failed = [staged for staged in to_extract if staged.row["status"]]
            publisher.publish(amended + failed)

            queue = [staged for staged in to_extract if not staged.row["status"]]
            if queue:
                executor.require_shared(queue[0].row["uri"], "Put the data set where every node can read it.")
                Rounds(executor, publisher, self.settings, None, statistics, TerminalReporter()).work(queue)
            stale = self._to_annotate(list(publisher.videos.values()), annotation)
            if annotation and stale:
                annotation.adopt(writer)
                queue = [StagedVideo(self.index, row, staged_as) for row in stale]
                Rounds(executor, publisher, self.settings, annotation, statistics, TerminalReporter()).work(queue)
        if statistics.postponed:
            raise refusal("the data set", [str(error) for error in statistics.postponed.values()])
        return list(publisher.videos.values())


def _problem(video: LabelledVideo, row: Row) -> str | None:
    """Returns why the extracted video does not fit its labels, or None if it does."""
    if row["status"] != "ok":
        return f"{row['uri']}: {row['error']}"
    for expression in video.expressions:
        if not expression.frames:
            continue
        first = expression.frames[0]
        last = expression.frames[-1]
        allowed_overrun = 0 if expression.tube is None else TUBE_OVERRUN_FRAMES
        if max(first, last - allowed_overrun) >= row["n_frames"]:
            return f"{row['uri']} has {row['n_frames']} frames, counted from 0, but frame {last} is labelled"
    return None
