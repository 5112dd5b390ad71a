"""Extraction as Ray Data pipelines are usually written, with a frame in each row. Only for comparison.

It has TCAM's tracker and encoder, and about as many frames and keyframes. It finds no cuts and stores no preview.
"""

import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import ray.data
import torch

from benchmarks.footage import FPS
from pipelines.runs.executors.cluster import Resources, ray_session
from tcam.config.settings import Settings
from tcam.models.encoders import ENCODERS
from tcam.models.points import TRACKERS

Batch = dict[str, Any]

HEIGHT = 240
WIDTH = 427


def _name_clip(row: Batch, clip_frames: int) -> Batch:
    return row | {"clip": f"{row['path']} {row['frame_index'] // clip_frames}"}


def _track(clip: Batch, keyframes: int) -> Batch:
    cv2.setNumThreads(1)
    frames = np.stack(clip["frame"])[np.argsort(clip["frame_index"])]
    tracks = TRACKERS["flow"](Settings(), "cpu").track(frames)
    middles = (np.arange(keyframes) + 0.5) / keyframes * len(frames)
    chosen = frames[middles.astype(int)]
    # There is a row for each keyframe, and the first one carries the clip's tracks.
    stored = [b""] * keyframes
    stored[0] = tracks.xy_px[tracks.visible].tobytes()
    return {"clip": [clip["clip"][0]] * keyframes, "frame": chosen, "tracks": np.array(stored, object)}


class _Encode:
    def __init__(self) -> None:
        torch.set_num_threads(1)
        self.encoder = ENCODERS["siglip"](Settings(), "cpu")

    def __call__(self, batch: Batch) -> Batch:
        embeddings, tokens = self.encoder.encode_images(batch.pop("frame"))
        return batch | {"embedding": embeddings, "tokens": tokens}


def extract_by_frame(videos: Path, out: Path, keyframes_per_s: float) -> float:
    """Returns the seconds that it took, with the start of Ray."""
    started = time.monotonic()
    keyframes = 2
    settings = Settings()
    clip_frames = round(keyframes / keyframes_per_s * FPS)
    with ray_session(verbose=False):
        ray.data.DataContext.get_current().target_max_block_size = 128 * 2**20  # Ray's own default
        cpus = Resources.of_cluster("cpu").cpus
        (
            ray.data.read_videos(str(videos), include_paths=True, fps=round(settings.fps), resize=(HEIGHT, WIDTH))
            .map(_name_clip, fn_args=(clip_frames,))
            .groupby("clip", num_partitions=int(4 * cpus))
            .map_groups(_track, fn_args=(keyframes,))
            .map_batches(_Encode, batch_size=8, compute=ray.data.ActorPoolStrategy(size=int(cpus)), num_cpus=0)
            .write_parquet(str(out))
        )
    return time.monotonic() - started
