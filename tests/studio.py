"""Drawn scenes, and extraction and annotation of one video without Ray, with the real models."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
import pandas as pd

from tcam.annotation import Annotator
from tcam.datasets.drawn import FPS, Sprite
from tcam.discovery.bank import built_in_bank
from tcam.discovery.describing import ClipDescriber
from tcam.discovery.movers import MoverFinder
from tcam.discovery.naming import Namer
from tcam.discovery.portraits import Portraitist
from tcam.discovery.spotting import Spotter
from tcam.discovery.zero_shot import ZeroShotReader
from tcam.encoders import ENCODERS
from tcam.encoders.cache import embed_texts
from tcam.explore.describe import extract_in_order
from tcam.model.files import load_model
from tcam.model.header import STARTER, ModelFile
from tcam.regions.makers import MASK_MAKERS
from tcam.tables.schemas import FINDING_TABLES, SCHEMAS
from tcam.tracking import TRACKERS
from tcam.tracking.camera_motion import CameraMotion
from tcam.video.clips import plan_segments, read_clips
from tcam.video.probe import probe
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

from served import encoder_settings

RED, BLUE, YELLOW = (205, 30, 35), (40, 80, 200), (235, 190, 30)


@cache
def spotter():
    settings = encoder_settings()
    encoder, bank = ENCODERS[settings.encoder](settings, "cpu"), built_in_bank()
    namer = Namer(bank, embed_texts(encoder, bank.prompts).astype(np.float32))
    return Spotter(MoverFinder(load_model(ModelFile.at(STARTER))), namer, encoder)


@dataclass
class Video:
    uri: str
    clips: list

    @classmethod
    def at(cls, path):
        settings, info = encoder_settings(), probe(str(path), FPS)
        [segment] = plan_segments(info, 3600)
        models = TRACKERS["flow"](settings, "cpu"), spotter().encoder
        return cls(str(path), list(extract_in_order(read_clips(segment, settings), info, *models, settings)))

    @classmethod
    def of(cls, folder, *shots):
        images = [frame.image for shot in shots for frame in shot]
        write_mp4(folder / "video.mp4", (Frame(number / FPS, image) for number, image in enumerate(images)), FPS)
        return cls.at(folder / "video.mp4")

    @property
    def camera(self):
        return [CameraMotion.of(clip.field).words for clip in self.clips]

    def tables(self, **settings):
        settings, rows = encoder_settings(**settings), {table: [] for table in FINDING_TABLES}
        describer = ClipDescriber(spotter(), built_in_bank(), settings)
        portraitist = Portraitist.among(embed_texts(spotter().encoder, ["a thing"]), spotter().encoder)
        annotator = Annotator(describer, MASK_MAKERS[settings.masks](settings, "cpu"), "", spotter(), portraitist)
        for table, part in annotator.annotate("v", self.uri, self.clips):
            rows[table] += part
        return {table: pd.DataFrame(part, columns=SCHEMAS[table].names) for table, part in rows.items()}

    def expressions(self):
        return self.tables()["expressions"].sort_values("start_s", kind="stable")

    def ground(self, *texts):
        """For each text: its groundings, clip by clip."""
        reader = ZeroShotReader(spotter())
        sentences = reader.sentences(list(texts), embed_texts(spotter().encoder, texts))
        asked = [(sentences, row) for row in range(len(texts))]
        return dict(zip(texts, reader.follow([reader.read(clip) for clip in self.clips], asked), strict=True))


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
        yield replace(frame, image=change(frame.time_s, frame.image.astype(np.float32)).clip(0, 255).astype(np.uint8))


def at_night(frames):
    rng = np.random.default_rng(0)
    return altered(
        frames,
        lambda t, image: (15 + 0.35 * image.mean(axis=2) + rng.normal(0, 5, image.shape[:2]))[..., None].repeat(3, 2),
    )


def through_camera(frames, pose):
    """`pose` gives the camera's x, y and zoom at a time. The view stays inside the picture."""

    def view(time_s, image):
        (x, y, zoom), (height, width, _) = pose(time_s), image.shape
        matrix = cv2.getRotationMatrix2D((width / 2 + x, height / 2 + y), 0, 1.4 * zoom) - [[0, 0, x], [0, 0, y]]
        return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC)

    return altered(frames, view)
