"""The thresholds of this package. Lengths are shares of the picture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CountingConfig:
    margin: float = 0.02  # past a line, or out of a zone. Less is the jitter of a box
    depth: float = 0.01  # into a zone, or less into a narrow one
    absent_s: float = 4.0  # without a box, which ends a visit. `boxes` bridges shorter gaps
    same_view_likeness: float = 0.6  # of two videos' scenes
    aspect_slack: float = 0.03  # a recorder's small and large streams have nearly the same shape


COUNTING = CountingConfig()
