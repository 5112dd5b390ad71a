"""Small drawn data sets, and clips whose tracks are known."""

import json
from io import BytesIO

import numpy as np
from PIL import Image

from tcam.datasets.drawn import HEIGHT, WIDTH, Sprite, car, film
from tcam.io.storage import write_bytes
from tcam.tracking.masks.regions import encode_mask
from tcam.types import ExtractedClip, Keyframe, MotionField, Tracks
from tcam.video.preview import encode_preview

TEXTS = ["the red car moving right", "the red car moving left"]


def two_cars(number):
    upper, lower = (140, 225) if number % 2 else (225, 140)
    return [Sprite(car(), lambda t: (110 + 90 * t, upper)), Sprite(car(), lambda t: (380 - 90 * t, lower))]


def write_picture(uri, picture):
    picture.save(buffer := BytesIO(), "JPEG" if uri.endswith(".jpg") else "PNG", quality=92)
    write_bytes(uri, buffer.getvalue())


def write_mevis(folder, videos, with_masks=True):
    """Two seconds each, with every fourth frame kept."""
    meta, codes = {}, {}
    for number in range(videos):
        sprites, names = two_cars(number), [f"{frame:05d}" for frame in range(0, 48, 4)]
        frames = list(film(sprites, 2, seed=number))[::4]
        for name, frame in zip(names, frames, strict=True):
            write_picture(f"{folder}/JPEGImages/video{number}/{name}.jpg", Image.fromarray(frame.image))
        expressions = {}
        for key, (text, sprite) in enumerate(zip(TEXTS, sprites, strict=True)):
            expressions[key] = {"exp": text} | ({"obj_id": [key], "anno_id": [len(codes)]} if with_masks else {})
            masks = (sprite.layer(frame.time_s, 0)[..., 3] > 127 for frame in frames)
            codes[len(codes)] = [{"size": [HEIGHT, WIDTH], "counts": encode_mask(mask)} for mask in masks]
        meta[f"video{number}"] = {"frames": names, "expressions": expressions}
    write_bytes(f"{folder}/meta_expressions.json", json.dumps({"videos": meta}).encode())
    if with_masks:
        write_bytes(f"{folder}/mask_dict.json", json.dumps(codes).encode())


def box_at(frame):
    """A square that goes right by two pixels a frame."""
    return 20 + 2 * frame, 40, 60 + 2 * frame, 80


def square_clip(frames, clip_id=0, width=16):
    """A picture of 240x120 with a still grid of tracks, and tracks on the square."""
    frames, rng = np.array(frames), np.random.default_rng(clip_id)
    still = np.mgrid[2:240:4, 2:120:4].reshape(2, -1).T[:, None].repeat(len(frames), axis=1)
    corners = np.array([box_at(frame) for frame in frames])
    on_square = np.mgrid[2:40:4, 2:40:4].reshape(2, -1).T[:, None] + corners[:, :2]
    covered = ((still >= corners[:, :2]) & (still <= corners[:, 2:])).all(axis=2)
    visible = np.concatenate([np.ones(on_square.shape[:2], bool), ~covered])
    tracks = Tracks(np.concatenate([on_square, still]).astype(np.float32), visible)
    camera = np.tile(np.eye(3, dtype=np.float32), (len(frames) - 1, 1, 1))
    images = np.zeros((len(frames), 120, 240, 3), np.uint8)
    for image, (x0, y0, x1, y1) in zip(images, corners, strict=True):
        image[y0:y1, x0:x1] = (200, 40, 40)
    embedding = rng.normal(size=width).astype(np.float32)
    return ExtractedClip(
        clip_id=clip_id,
        shot=0,
        frames=frames,
        end_s=(frames[-1] + 1) / 24,
        track_ids=np.arange(len(tracks)),
        field=MotionField(tracks=tracks, times_s=frames / 24, camera=camera, width=240, height=120),
        keyframes=[Keyframe.quantised(0, embedding / np.linalg.norm(embedding), rng.normal(size=(4, 4, width)))],
        preview=encode_preview(images),
    )


SQUARE_TRACKS = np.arange(100)


class HeldClips:
    """An index that holds one video's clips in memory."""

    def __init__(self, root, clips):
        self.root, self.clips = str(root), clips

    def clips_of(self, row):
        return iter(self.clips)


def unit_vectors(count, width, seed=0):
    vectors = np.random.default_rng(seed).standard_normal((count, width), np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
