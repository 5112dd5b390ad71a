"""Drawn scenes, and extraction and annotation of one video in this process, with the real models."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tcam.archive.changes import find_changes
from tcam.archive.listing import list_archive
from tcam.config.settings import Settings
from tcam.datasets.drawn import FPS, Sprite
from tcam.index.clips import read_clips
from tcam.index.parquet import read_table
from tcam.index.reader import Index
from tcam.index.schemas import SCHEMAS
from tcam.index.staging import StagedVideo
from tcam.models.encoders import load_encoder
from tcam.models.encoders.cache import save_embeddings
from tcam.stages.annotation_config import choose_annotation
from tcam.stages.extract import Extract, shared_decoder
from tcam.stages.standalone import TABLES, annotate_video, annotator_for, extract_video
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from support.served import encoder

RED, BLUE, YELLOW = (205, 30, 35), (40, 80, 200), (235, 190, 30)


@dataclass
class Video:
    staged: StagedVideo

    @classmethod
    def of(cls, folder, *shots, **settings):
        images = [frame.image for shot in shots for frame in shot]
        write_mp4(path := folder / "video.mp4", (Frame(at / FPS, image) for at, image in enumerate(images)), FPS)
        [row] = find_changes(str(path), list_archive(str(path)).videos, []).new
        extract = Extract(Settings(encoder=encoder(), **settings), "cpu")
        return cls(extract_video(row, Index(f"{folder}/index"), extract, shared_decoder()))

    @cached_property
    def clips(self):
        return list(read_clips(self.staged.file_of, self.staged.row))

    @property
    def camera(self):
        return [clip.camera_motion.words for clip in self.clips]

    def config(self, **settings):
        config = choose_annotation(self.staged.index, Settings(encoder=encoder(), **settings), None, None, None)
        config.copy_in()
        for texts, uri in config.to_embed(sentences_too=False):
            save_embeddings(load_encoder(config.settings, "cpu"), texts, uri)
        return config

    def tables(self, **settings):
        done = annotate_video(self.staged, annotator_for(self.config(**settings)))
        return {table: read_table(done.file_of(table, done.row), SCHEMAS[table]).to_pandas() for table in TABLES}

    def expressions(self):
        return self.tables()["expressions"].sort_values("start_s", kind="stable")


def along(picture, *stops):
    """A sprite that goes straight from one (seconds, x, y) to the next."""
    times_s, xs, ys = np.transpose(stops)
    return Sprite(picture, lambda t: (np.interp(t, times_s, xs), np.interp(t, times_s, ys)))


def shrunk(picture, scale):
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def wall(width, height):
    rng = np.random.default_rng(0)
    bricks = rng.integers(120, 190, (height // 10, width // 20, 1)).repeat(10, 0).repeat(20, 1) * (1, 0.9, 0.75)
    return np.dstack([bricks, np.full((height, width), 255)]).astype(np.uint8)


def altered(frames, change):
    """`change` takes a time and a picture of floats."""
    for frame in frames:
        yield Frame(frame.time_s, change(frame.time_s, frame.image.astype(np.float32)).clip(0, 255).astype(np.uint8))


def at_night(frames):
    rng = np.random.default_rng(0)
    for frame in frames:
        grey = np.einsum("yxc->yx", frame.image, dtype=np.float32) / 3
        dark = (15 + 0.35 * grey + rng.normal(0, 5, grey.shape)).clip(0, 255).astype(np.uint8)
        yield Frame(frame.time_s, cv2.cvtColor(dark, cv2.COLOR_GRAY2RGB))


def through_camera(frames, pose):
    """`pose` gives the camera's x, y and zoom at a time. The view stays inside the picture."""

    def view(time_s, image):
        (x, y, zoom), (height, width, _) = pose(time_s), image.shape
        matrix = cv2.getRotationMatrix2D((width / 2 + x, height / 2 + y), 0, 1.4 * zoom) - [[0, 0, x], [0, 0, y]]
        return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC)

    return altered(frames, view)
