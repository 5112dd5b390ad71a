"""MeViS, Ref-YouTube-VOS and Ref-DAVIS: folders of frames, with sentences in `meta_expressions.json`."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from tcam.archive.listing import archive_video, stamp_of
from tcam.archive.walking import files_with_details
from tcam.datasets.labels import (
    FileName,
    LabelledVideo,
    Mask,
    MaskFile,
    ReferringExpression,
    Sentence,
    parse_records,
    refusal,
)
from tcam.errors import UsageError
from tcam.io.storage import Details, exists
from tcam.io.text import read_json
from tcam.video.folder import frame_names

META = "meta_expressions.json"


class _Expression(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    exp: Sentence
    obj_id: int | list[int] | None = None
    anno_id: str | list[str] | None = None


class _Video(BaseModel):
    frames: list[FileName]
    expressions: dict[FileName, _Expression]


class _Meta(BaseModel):
    videos: dict[FileName, _Video]


class _RunLengths:
    """The masks of MeViS, which are a list of run-length codes for each object."""

    key = "anno_id"

    def __init__(self, folder: str) -> None:
        self.uri = f"{folder}/mask_dict.json"
        self.codes = parse_records(dict[str, list[Any]], read_json(self.uri), self.uri) if exists(self.uri) else {}
        self.present = bool(self.codes)

    def masks(self, video: str, name: str, frames: list[str], problems: list[str]) -> list[Mask | None]:
        codes = self.codes.get(name, [])
        if len(codes) != len(frames):
            problems.append(f"{self.uri} has {len(codes)} masks for anno_id {name}; {video} has {len(frames)} frames")
        return codes


class _Palettes:
    """Masks in a picture for each frame, in which a pixel's value is the number of its object."""

    key = "obj_id"

    def __init__(self, folder: str) -> None:
        self.uri = self._place(folder)
        self.files = files_with_details(self.uri)
        self.present = bool(self.files)

    def masks(self, video: str, name: str, frames: list[str], problems: list[str]) -> list[Mask | None]:
        uris = [f"{self.uri}/{video}/{frame}.png" for frame in frames]
        problems += [f"the mask {uri} is missing" for uri in uris if uri not in self.files]
        return [MaskFile(uri, stamp_of(self.files[uri]), int(name)) for uri in uris if uri in self.files]

    def _place(self, folder: str) -> str:
        return f"{folder}/Annotations"


class _DavisPalettes(_Palettes):
    def _place(self, folder: str) -> str:
        """ReferFormer's converter takes the masks of 2019, but the sentences number the objects of 2017."""
        davis = f"{posixpath.dirname(folder)}/DAVIS"
        of_2017 = f"{davis}/Annotations/480p"
        if exists(of_2017):
            return of_2017
        if exists(f"{davis}/Annotations_unsupervised"):
            raise UsageError(
                f"{folder} has the masks of DAVIS 2019, whose objects are not those that the sentences number. "
                f"Unpack the semi-supervised masks of DAVIS 2017 to {of_2017}."
            )
        return super()._place(folder)


@dataclass(frozen=True)
class FrameFolders:
    """A data set with a folder of pictures for each video. `truth` is the class that reads its masks."""

    root: str
    folder_fps: float
    test_split: str
    truth: type[_RunLengths | _Palettes]

    def sentences(self, split: str) -> list[str]:
        return [expression.exp for expression in _all_expressions(self._meta(split))]

    def videos(self, split: str) -> list[LabelledVideo]:
        reader = _SplitReader(self.root, split, self._meta(split), self.truth(f"{self.root}/{split}"))
        videos = list(reader.videos())
        if reader.problems:
            raise refusal(f"{self.root}/{split}", reader.problems)
        return videos

    def _meta(self, split: str) -> dict[str, _Video]:
        uri = f"{self.root}/{split}/{META}"
        if not exists(uri):
            published_uri = f"{self.root}/meta_expressions/{split}/{META}"  # where Ref-YouTube-VOS has it
            if not exists(published_uri):
                raise UsageError(f"There is no split {split!r}: {uri} is missing.")
            uri = published_uri
        videos = parse_records(_Meta, read_json(uri), uri).videos
        test_uri = f"{self.root}/meta_expressions/test/{META}"
        if split == "valid" and exists(test_uri):
            # Ref-YouTube-VOS lists the test videos in the validation split too.
            test_videos = parse_records(_Meta, read_json(test_uri), test_uri).videos
            return {name: video for name, video in videos.items() if name not in test_videos}
        return videos


class _SplitReader:
    """Joins a split's sentences with its frames and masks, and collects whatever is missing in `problems`."""

    def __init__(self, root: str, split: str, meta: dict[str, _Video], truth: _RunLengths | _Palettes) -> None:
        self.problems: list[str] = []
        self._root = root
        self._split = split
        self._meta = meta
        self._truth = truth
        self._pictures: dict[str, dict[str, Details]] = defaultdict(dict)  # by folder and file name
        for uri, details in files_with_details(f"{root}/{split}/JPEGImages").items():
            self._pictures[posixpath.dirname(uri)][posixpath.basename(uri)] = details
        # Ref-YouTube-VOS publishes a few masks of its validation videos, but not which sentence means which.
        names_objects = any(getattr(expression, truth.key) is not None for expression in _all_expressions(meta))
        self._is_labelled = truth.present and (split == "train" or names_objects)

    def videos(self) -> Iterator[LabelledVideo]:
        for name, video in self._meta.items():
            labelled = self._video(name, video)
            if labelled:
                yield labelled

    def _video(self, name: str, video: _Video) -> LabelledVideo | None:
        """Returns None if frames are missing."""
        folder = f"{self._root}/{self._split}/JPEGImages/{name}"
        files = self._files_in(folder)
        file_names = frame_names(files)
        if not file_names:
            self.problems.append(f"the folder {folder} is missing, or has no frames")
            return None
        number_of = {posixpath.splitext(file)[0]: number for number, file in enumerate(file_names)}
        missing = [frame for frame in video.frames if frame not in number_of]
        if missing:
            self.problems += [f"the frame {folder}/{frame}.jpg is missing" for frame in missing]
            return None

        frames = [number_of[frame] for frame in video.frames]
        expressions = []
        masks: dict[str, dict[int, Mask]] = {}
        for key, expression in video.expressions.items():
            objects = self._objects(name, key, expression)
            for object_name in set(objects or ()) - set(masks):
                found = self._truth.masks(name, object_name, video.frames, self.problems)
                masks[object_name] = {frame: mask for frame, mask in zip(frames, found, strict=False) if mask}
            expressions.append(
                ReferringExpression(name=key, text=expression.exp, frames=sorted(frames), objects=objects)
            )
        return LabelledVideo(
            name=name,
            entry=archive_video(self._root, folder, [files[file] for file in file_names]),
            expressions=expressions,
            masks=dict(sorted(masks.items())),
            frame_names=dict(zip(frames, video.frames, strict=True)),
        )

    def _files_in(self, folder: str) -> dict[str, Details]:
        if self._pictures[folder]:
            return self._pictures[folder]
        # A folder of links is not listed with its parent.
        return {posixpath.basename(uri): details for uri, details in files_with_details(folder).items()}

    def _objects(self, video_name: str, key: str, expression: _Expression) -> tuple[str, ...] | None:
        """Returns the names of the objects that an expression refers to, or None if they are not known."""
        if not self._is_labelled:
            if self._split == "train":
                self.problems.append(f"{self._truth.uri} is missing")
            return None
        ids = getattr(expression, self._truth.key)
        if ids is None:
            self.problems.append(f"expression {key} of {video_name} has no {self._truth.key}")
            return None
        if not isinstance(ids, list):
            ids = [ids]
        return tuple(str(object_id) for object_id in ids)


def _all_expressions(meta: dict[str, _Video]) -> Iterator[_Expression]:
    for video in meta.values():
        yield from video.expressions.values()


def mevis(root: str) -> FrameFolders:
    return FrameFolders(root, 6.0, "valid_u", _RunLengths)


def ref_youtube_vos(root: str) -> FrameFolders:
    return FrameFolders(root, 6.0, "valid", _Palettes)


def ref_davis(root: str) -> FrameFolders:
    return FrameFolders(root, 24.0, "valid", _DavisPalettes)
