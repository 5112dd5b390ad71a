"""The thresholds of this package. Lengths are shares of the picture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CountingConfig:
    margin: float = 0.02  # past a line, or out of a zone. Less is the jitter of a box
    depth: float = 0.01  # into a zone, or less into a narrow one
    absent_s: float = 4.0  # without a box, which ends a visit. `boxes` bridges shorter gaps
    moving_camera_share: float = 0.5  # of a video's time, above which its counts get a warning


COUNTING = CountingConfig()
