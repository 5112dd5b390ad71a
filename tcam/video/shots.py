"""Finds hard cuts in a stream of frames."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from scenedetect import AdaptiveDetector, FrameTimecode

from tcam.video.config import CUTS
from tcam.video.types import Frame


@dataclass
class _Waiting:
    frame: Frame
    thumbnail: np.ndarray
    changes: bool = False


def mark_cuts(frames: Iterable[Frame]) -> Iterator[tuple[Frame, bool]]:
    """Yields each frame, and whether a new shot starts with it. The verdict waits for the frames of a flash."""
    detector = AdaptiveDetector(min_scene_len=0)
    past: deque[np.ndarray] = deque(maxlen=CUTS.flash_frames + 1)
    waiting: deque[_Waiting] = deque()

    def judge_first() -> tuple[Frame, bool]:
        first = waiting[0]
        coming = [entry.thumbnail for entry in waiting]
        is_cut = first.changes and not (_is_usual_step(past, coming) or _scene_goes_on(past, coming))
        past.append(waiting.popleft().thumbnail)
        return first.frame, is_cut

    repeats = 0
    for number, frame in enumerate(frames):
        if waiting and frame.image is waiting[-1].frame.image:
            repeats += 1
            thumbnail = waiting[-1].thumbnail
        else:
            repeats = 0
            thumbnail = _thumbnail(frame.image)
        waiting.append(_Waiting(frame, thumbnail))
        # Once a held picture fills the detector's window, more of it changes no verdict.
        is_news = repeats <= 2 * detector.window_width
        if is_news and detector.process_frame(FrameTimecode(number, fps=1.0), thumbnail):
            waiting[-1 - detector.event_buffer_length].changes = True
        if len(waiting) > CUTS.flash_frames:
            yield judge_first()
    while waiting:
        yield judge_first()


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """Shrinks in two steps, since OpenCV averages areas quickly only at a whole factor."""
    double = cv2.resize(image, [2 * side for side in CUTS.thumbnail_px])
    return cv2.cvtColor(cv2.resize(double, CUTS.thumbnail_px, interpolation=cv2.INTER_AREA), cv2.COLOR_RGB2BGR)


def _is_usual_step(before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> bool:
    """In a file that repeats its frames, each new picture stands out against its neighbours."""
    least = CUTS.like_step_share * cv2.norm(before[-1], after[0], cv2.NORM_L1)
    return all(any(cv2.norm(*pair, cv2.NORM_L1) > least for pair in pairwise(side)) for side in (before, after))


def _scene_goes_on(before: Sequence[np.ndarray], after: Sequence[np.ndarray]) -> bool:
    """Says whether a flash begins or ends here, the light changes, or the camera swings."""
    pairs = [(before[-1], later) for later in after] + [(earlier, after[0]) for earlier in before]
    return any(_same_scene(*pair) for pair in pairs)


def _same_scene(first: np.ndarray, second: np.ndarray) -> bool:
    greys = (image.mean(axis=2) - image.mean() for image in (first, second))
    shift, _ = cv2.phaseCorrelate(*greys)
    shifts = (0, 0), (round(shift[0]), round(shift[1]))
    return any(_correlation(first, second, right, down) > CUTS.same_scene_correlation for right, down in shifts)


def _correlation(first: np.ndarray, second: np.ndarray, right: int, down: int) -> float:
    """Correlates the parts that overlap after a shift. Colours and detail must agree: any two skies are blue."""
    height, width, _ = first.shape
    if max(0, width - abs(right)) * max(0, height - abs(down)) < CUTS.min_shared_share * width * height:
        return 0.0
    ours = first[max(0, -down) : height - max(0, down), max(0, -right) : width - max(0, right)].astype(np.float32)
    theirs = second[max(0, down) : height + min(0, down), max(0, right) : width + min(0, right)].astype(np.float32)
    details = (cv2.GaussianBlur(part, (0, 0), 1) - cv2.GaussianBlur(part, (0, 0), 5) for part in (ours, theirs))
    return min(_cosine(ours - ours.mean(), theirs - theirs.mean()), _cosine(*details) + CUTS.detail_correlation_slack)


def _cosine(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / (np.linalg.norm(first) * np.linalg.norm(second) + 1))
