"""The thresholds of this package. Lengths are shares of the picture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CountingConfig:
    margin: float = 0.02  # how far an object must get past a line, or out of a zone. Less is the jitter of a box
    depth: float = 0.01  # how far an object must get into a zone. A narrow zone asks for less
    absent_s: float = 4.0  # a visit ends after this long without a box. `boxes` bridges shorter gaps
    same_view_likeness: float = 0.6  # two videos have the same view if their scenes are this alike
    aspect_slack: float = 0.03  # a recorder's small and large streams have nearly the same shape


COUNTING = CountingConfig()
