"""The thresholds of this package. Lengths are shares of the picture."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CountingConfig:
    margin: float = 0.02  # how far an object must get past a line, or out of a zone. Less is the jitter of a box
    depth: float = 0.01  # how far an object must get into a zone. A narrow zone asks for less
    absent_s: float = 4.0  # a visit ends after this long without a box. `boxes` bridges shorter gaps
    lost_s: float = 10.0  # two merged objects are one path if the second appears this soon after the first has gone
    same_view_likeness: float = 0.6  # two videos have the same view if their scenes are this alike
    aspect_slack: float = 0.03  # a recorder's small and large streams have nearly the same shape
    min_crossing_deg: float = 10.0  # a way that meets a line at less than this says too little about its sides
    parked_s: float = 5.0  # a still object is parked if it is seen for this long, or for half of a shorter video
    parked_score: float = 0.3  # and if it has this score, which a still object gets from a detector that is half sure
    ground_reach: float = 2.0  # metres are trusted in the area of the ground points, scaled by this about its centre
    speed_window_s: float = 2.0  # a speed is the distance between the ends of this window, over its length
    min_speed_window_s: float = 0.3  # with less of a track than this, the jitter of its box would be its speed
    same_crossing_s: float = 1.0  # a track that crosses this near in time to an added crossing may be that crossing
    line_shift: float = 0.1  # an added crossing stays with its line while neither end has moved further


COUNTING = CountingConfig()
