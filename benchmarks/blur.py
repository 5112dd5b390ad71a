"""Measures how many labelled bystanders `--blur` covers: `python -m benchmarks.blur DATA WORK [--part held_out]`.

WORK is the scoreboard's, and has to hold its index of the set `tracking`. The detector's output is kept there too.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

from benchmarks.scoreboard.clips import PARTS, sources_of
from benchmarks.scoreboard.paths import BOX, read_labels, read_sequences
from tcam import boxes
from tcam.export.blur import Blur, blurred
from tcam.export.bystanders import Cover
from tcam.export.source import SourceVideo
from tcam.export.tracks import ObjectIds, StoredTracks
from tcam.index.reader import Index
from tcam.models.detectors import Detector, build_detector
from tcam.types import Detections, Images, Row
from tcam.video.types import Frame

FRAMES = 40  # of each sequence, evenly spaced. A frame's cover does not depend on which other frames are written
COVERED = 0.9  # of a box's pixels
MATCH_IOU = 0.5


@dataclass
class KeptDetector:
    """Keeps a detector's output in a folder, by the content of each picture."""

    detector: Detector
    folder: Path
    pixels: int

    def fetch(self) -> object:
        return self.detector.fetch()

    def detect(self, images: Images, pixels: int | None = None) -> list[Detections]:
        file = self.folder / f"{joblib.hash((images, pixels))}.joblib"
        if not file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            joblib.dump(self.detector.detect(images, pixels), file)
        return joblib.load(file)


def measure(index: Index, blur: Blur, name: str, labels: pd.DataFrame, n_frames: int = FRAMES) -> pd.DataFrame:
    """Returns a row for each sampled frame and each choice of a subject on it."""
    video = index.find_video(f"{name}.mp4")
    source = SourceVideo.as_shown(video, index.settings().folder_fps)
    sampled = set(((np.arange(n_frames) + 0.5) * video["n_frames"] / n_frames).astype(int))
    stored = StoredTracks(index, video)
    labels = labels[labels.id >= 0]  # a row with no id is an area that was left unlabelled, and no one's box
    rows = []
    for number, frame in enumerate(source.frames()):
        if number not in sampled:
            continue
        labelled_px = boxes.clipped(labels[labels.frame == number][BOX].to_numpy(), (video["width"], video["height"]))
        labelled_px = labelled_px[(boxes.sizes(labelled_px) >= 1).all(axis=1)]
        for subject, subject_ids in _subjects(stored, frame, labelled_px):
            is_hidden = _hidden_pixels(blur.cover(video, frame, subject_ids), frame)
            rows.append({"sequence": name} | _score(is_hidden, labelled_px, subject))
    return pd.DataFrame(rows)


def _subjects(stored: StoredTracks, frame: Frame, labelled_px: np.ndarray) -> Iterator[tuple[int | None, ObjectIds]]:
    """Yields no subject, and then each entity that is on a labelled object, with the number of that label."""
    yield None, frozenset()
    for track in stored.tracks_near(frame.time_s):
        box_px = track.box_at(frame.time_s)
        if track.moves and box_px is not None:
            ious = boxes.iou(labelled_px, box_px)
            if ious.max(initial=0) > MATCH_IOU:
                yield int(ious.argmax()), track.ids


def _hidden_pixels(cover: Cover, frame: Frame) -> np.ndarray:
    """Blurs noise in place of the frame, so that every pixel that is blurred changes."""
    noise = np.random.default_rng(0).integers(0, 256, frame.image.shape, np.uint8)
    return (blurred(noise, cover, (noise.shape[1], noise.shape[0])) != noise).any(axis=2)


def _score(is_hidden: np.ndarray, labelled_px: np.ndarray, subject: int | None) -> Row:
    shares = [is_hidden[y0:y1, x0:x1].mean() for x0, y0, x1, y1 in np.floor(labelled_px).astype(int)]
    of_subject = np.nan if subject is None else shares.pop(subject)
    return {
        "has_subject": subject is not None,
        "boxes": len(shares),
        "covered": sum(share >= COVERED for share in shares),
        "picture": is_hidden.mean(),
        "subject": of_subject,
    }


def summarise(rows: pd.DataFrame) -> pd.Series:
    figures = {
        "boxes": rows.boxes.sum(),
        "covered": rows.covered.sum() / max(1, rows.boxes.sum()),
        "picture hidden": rows.picture.mean(),
        "subject hidden": rows.subject.mean(),
    }
    return pd.Series(figures)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--part", choices=PARTS, default="development")
    arguments = parser.parse_args()

    folder = arguments.work / arguments.part / "tracking/original"
    index = Index.at(str(folder / "index"))
    detector = build_detector(index.settings(), "cpu")
    blur = Blur(index, [KeptDetector(detector, folder / "detections", detector.pixels)])
    sequences = read_sequences(arguments.data / "tracking")
    parts = []
    for file in sources_of(arguments.data, "tracking", arguments.part):
        if sequences.category[file.stem] in ("person", "vehicle"):
            parts.append(measure(index, blur, file.stem, read_labels(arguments.data / f"tracking/{file.stem}.txt")))

    for has_subject, rows in pd.concat(parts).groupby("has_subject"):
        table = pd.concat([rows, rows.assign(sequence="all")]).groupby("sequence", sort=False).apply(summarise)
        print("With each tracked object as the subject in turn" if has_subject else "With no subject")
        print(table.astype({"boxes": int}).round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
