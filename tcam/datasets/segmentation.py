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
    """MeViS: a list of codes for each object."""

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
    """A picture for each frame, in which a pixel's value is its object."""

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
        if exists(of_2017 := f"{davis}/Annotations/480p"):
            return of_2017
        if exists(f"{davis}/Annotations_unsupervised"):
            raise UsageError(
                f"{folder} has the masks of DAVIS 2019, whose objects are not those that the sentences number. "
                f"Unpack the semi-supervised masks of DAVIS 2017 to {of_2017}."
            )
        return super()._place(folder)


@dataclass(frozen=True)
class FrameFolders:
    root: str
    folder_fps: float
    test_split: str
    truth: type[_RunLengths | _Palettes]

    def sentences(self, split: str) -> list[str]:
        return [each.exp for video in self._meta(split).values() for each in video.expressions.values()]

    def videos(self, split: str) -> list[LabelledVideo]:
        meta, truth = self._meta(split), self.truth(f"{self.root}/{split}")
        pictures: dict[str, dict[str, Details]] = defaultdict(dict)
        for uri, details in files_with_details(f"{self.root}/{split}/JPEGImages").items():
            pictures[posixpath.dirname(uri)][posixpath.basename(uri)] = details
        problems: list[str] = []
        videos = list(self._join(split, meta, truth, pictures, problems))
        if problems:
            raise refusal(f"{self.root}/{split}", problems)
        return videos

    def _join(
        self,
        split: str,
        meta: dict[str, _Video],
        truth: _RunLengths | _Palettes,
        pictures: dict[str, dict[str, Details]],
        problems: list[str],
    ) -> Iterator[LabelledVideo]:
        # Ref-YouTube-VOS publishes a few masks of its validation videos, but not which sentence means which.
        said = (expression for video in meta.values() for expression in video.expressions.values())
        labelled = truth.present and (split == "train" or any(getattr(each, truth.key) is not None for each in said))
        for name, video in meta.items():
            folder = f"{self.root}/{split}/JPEGImages/{name}"
            # A folder of links is not listed with its parent.
            files = pictures[folder] or {
                posixpath.basename(uri): each for uri, each in files_with_details(folder).items()
            }
            if not (names := frame_names(files)):
                problems.append(f"the folder {folder} is missing, or has no frames")
                continue
            number_of = {posixpath.splitext(file)[0]: number for number, file in enumerate(names)}
            if missing := [frame for frame in video.frames if frame not in number_of]:
                problems += [f"the frame {folder}/{frame}.jpg is missing" for frame in missing]
                continue
            frames = [number_of[frame] for frame in video.frames]
            expressions = []
            masks: dict[str, dict[int, Mask]] = {}
            for key, expression in video.expressions.items():
                named, objects = getattr(expression, truth.key), None
                if named is None and labelled:
                    problems.append(f"expression {key} of {name} has no {truth.key}")
                elif labelled:
                    objects = tuple(map(str, named if isinstance(named, list) else [named]))
                elif split == "train":
                    problems.append(f"{truth.uri} is missing")
                for each in set(objects or ()) - set(masks):
                    found = truth.masks(name, each, video.frames, problems)
                    masks[each] = {frame: mask for frame, mask in zip(frames, found, strict=False) if mask}
                expressions.append(
                    ReferringExpression(name=key, text=expression.exp, frames=sorted(frames), objects=objects)
                )
            yield LabelledVideo(
                name=name,
                entry=archive_video(self.root, folder, [files[file] for file in names]),
                expressions=expressions,
                masks=dict(sorted(masks.items())),
                frame_names=dict(zip(frames, video.frames, strict=True)),
            )

    def _meta(self, split: str) -> dict[str, _Video]:
        uri = f"{self.root}/{split}/{META}"
        apart = f"{self.root}/meta_expressions/{split}/{META}"  # as Ref-YouTube-VOS is published
        if not exists(uri) and not exists(apart):
            raise UsageError(f"There is no split {split!r}: {uri} is missing.")
        uri = uri if exists(uri) else apart
        videos = parse_records(_Meta, read_json(uri), uri).videos
        if split == "valid" and exists(test := f"{self.root}/meta_expressions/test/{META}"):
            # That file of the validation split lists the test videos too.
            tested = parse_records(_Meta, read_json(test), test).videos
            return {name: video for name, video in videos.items() if name not in tested}
        return videos


def mevis(root: str) -> FrameFolders:
    return FrameFolders(root, 6.0, "valid_u", _RunLengths)


def ref_youtube_vos(root: str) -> FrameFolders:
    return FrameFolders(root, 6.0, "valid", _Palettes)


def ref_davis(root: str) -> FrameFolders:
    return FrameFolders(root, 24.0, "valid", _DavisPalettes)
