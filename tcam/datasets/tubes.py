"""HC-STVG and VidSTG: video files, with a span and a box on each of its frames."""

import posixpath
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import AliasChoices, AliasPath, BaseModel, Field

from tcam.archive.listing import VIDEO_NAME, ArchiveVideo, archive_video
from tcam.archive.walking import files_with_details
from tcam.datasets.labels import FileName, LabelledVideo, ReferringExpression, Sentence, Tube, parse_records, refusal
from tcam.errors import UsageError
from tcam.io.storage import Details
from tcam.io.text import read_json


class _Download:
    """These sets come as many archives that people unpack in many ways, so files are found by name at any depth."""

    folder_fps: float | None = None

    def __init__(self, root: str) -> None:
        self.root = root

    @cached_property
    def _files(self) -> dict[str, Details]:
        return files_with_details(self.root)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """Videos go by their stem, as the labels and the files do not always agree on the extension."""
        uris = defaultdict(list)
        for uri in sorted(self._files):
            name = posixpath.basename(uri)
            if VIDEO_NAME.fullmatch(name):
                name = posixpath.splitext(name)[0]
            uris[name].append(uri)
        return dict(uris)

    def _find(self, *names: str) -> str:
        """Returns the one file that has any of these names."""
        found = []
        for name in names:
            found.extend(self._by_name.get(name, []))
        if not found:
            raise UsageError(f"{names[0]} is missing from {self.root}")
        if len(found) > 1:
            raise UsageError(f"{found[0]} and {found[1]} could both be meant; keep one in {self.root}")
        return found[0]

    def _entry(self, stem: str) -> ArchiveVideo:
        if stem not in self._by_name:
            raise UsageError(f"the video {stem} is missing from {self.root}")
        uri = self._find(stem)
        return archive_video(self.root, uri, [self._files[uri]])


class _PersonTube(BaseModel):
    """Version 2 has `English` and `img_size` where version 1 has `caption`, `width` and `height`."""

    caption: Annotated[Sentence, Field(validation_alias=AliasChoices("caption", "English"))]
    width: Annotated[int, Field(gt=0, validation_alias=AliasChoices("width", AliasPath("img_size", 1)))]
    height: Annotated[int, Field(gt=0, validation_alias=AliasChoices("height", AliasPath("img_size", 0)))]
    st_frame: Annotated[int, Field(ge=0)]
    bbox: Annotated[list[tuple[float, float, float, float]], Field(min_length=1)]


class HcStvg(_Download):
    def __init__(self, root: str, version: int) -> None:
        super().__init__(root)
        self.version = version
        self.test_split = "test" if version == 1 else "val"

    def _records(self, split: str) -> dict[str, _PersonTube]:
        names = [f"{split}.json"] if self.version == 1 else [f"{split}_v2.json", f"{split}v2.json"]
        uri = self._find(*names)
        return parse_records(dict[FileName, _PersonTube], read_json(uri), uri)

    def sentences(self, split: str) -> list[str]:
        return [record.caption for record in self._records(split).values()]

    def videos(self, split: str) -> list[LabelledVideo]:
        videos = []
        problems = []
        for file, record in self._records(split).items():
            boxes = np.array(record.bbox, np.float32)
            boxes[:, 2:] += boxes[:, :2]  # from width and height to the far corner
            first = max(0, record.st_frame - 1)  # the labels count frames from 1
            stem = posixpath.splitext(file)[0]
            tube = Tube(boxes, (record.width, record.height))
            frames = range(first, first + len(boxes))
            expression = ReferringExpression(name="0", text=record.caption, frames=frames, tube=tube)
            try:
                videos.append(LabelledVideo(name=stem, entry=self._entry(stem), expressions=[expression]))
            except UsageError as error:
                problems.append(str(error))
        if problems:
            raise refusal(self.root, problems)
        return videos


class _Span(BaseModel):
    begin_fid: Annotated[int, Field(ge=0)]
    end_fid: int


class _Description(BaseModel):
    description: Sentence
    target_id: int


class _Relation(BaseModel):
    vid: FileName
    width: Annotated[int, Field(gt=0)]
    height: Annotated[int, Field(gt=0)]
    used_segment: _Span
    temporal_gt: _Span
    captions: list[_Description]
    questions: list[_Description]


class _Corners(BaseModel):
    xmin: float
    ymin: float
    xmax: float
    ymax: float


class _Box(BaseModel):
    tid: int
    bbox: _Corners


class _VidOr(BaseModel):
    trajectories: list[list[_Box]]


class VidStg(_Download):
    """The split `test` has the declarative sentences, and `test_questions` the interrogative ones."""

    test_split = "test"

    def _descriptions(self, split: str) -> dict[str, list[tuple[_Relation, _Description]]]:
        uri = self._find(f"{split.removesuffix('_questions')}_annotations.json")
        by_video = defaultdict(list)
        for relation in parse_records(list[_Relation], read_json(uri), uri):
            descriptions = relation.questions if split.endswith("_questions") else relation.captions
            for description in descriptions:
                by_video[relation.vid].append((relation, description))
        return by_video

    def sentences(self, split: str) -> list[str]:
        sentences = []
        for pairs in self._descriptions(split).values():
            for _, caption in pairs:
                sentences.append(caption.description)
        return sentences

    def videos(self, split: str) -> list[LabelledVideo]:
        with ThreadPoolExecutor(8) as threads:  # each video has a file of boxes to fetch
            jobs = [threads.submit(self._video, name, pairs) for name, pairs in self._descriptions(split).items()]
        problems = [str(job.exception()) for job in jobs if isinstance(job.exception(), UsageError)]
        if problems:
            raise refusal(self.root, problems)
        return [job.result() for job in jobs]

    def _video(self, name: str, pairs: list[tuple[_Relation, _Description]]) -> LabelledVideo:
        entry = self._entry(name)
        uri = self._find(f"{name}.json")
        trajectories = parse_records(_VidOr, read_json(uri), uri).trajectories
        expressions = []
        for number, (relation, caption) in enumerate(pairs):
            # A relation's `end_fid` is exclusive, but a segment's is inclusive.
            frames = range(relation.temporal_gt.begin_fid, relation.temporal_gt.end_fid)
            window = range(relation.used_segment.begin_fid, relation.used_segment.end_fid + 1)
            target_id = caption.target_id
            boxes = _boxes_of(target_id, trajectories, frames)
            if np.isnan(boxes).all():
                raise UsageError(f"{uri} has no box of tid {target_id} on frames {frames.start} to {frames.stop}")
            tube = Tube(boxes, (relation.width, relation.height), window)
            expression = ReferringExpression(name=str(number), text=caption.description, frames=frames, tube=tube)
            expressions.append(expression)
        return LabelledVideo(name=name, entry=entry, expressions=expressions)


def _boxes_of(target_id: int, trajectories: list[list[_Box]], frames: range) -> np.ndarray:
    """Returns an object's box on each of these frames, with NaN where it has none."""
    boxes = np.full((len(frames), 4), np.nan, np.float32)
    for row, on_frame in enumerate(trajectories[frames.start : frames.stop]):
        for box in on_frame:
            if box.tid == target_id:
                boxes[row] = (box.bbox.xmin, box.bbox.ymin, box.bbox.xmax, box.bbox.ymax)
    return boxes
