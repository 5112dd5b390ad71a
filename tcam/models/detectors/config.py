"""The thresholds of this package. A unit is `MotionField.unit_px`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionConfig:
    """Where the detector looks, and which of its boxes are kept."""

    min_score: float = 0.3  # as the model gives it
    softmax_min_score: float = 0.5  # of a model like DETR, which is surer of itself than those with a sigmoid
    softmax_power: float = 6.0  # brings its scores to their scale: 0.9 becomes 0.53
    duplicate_iou: float = 0.7
    max_magnification: float = 3.0  # beyond this a picture is only more blurred, and costs more
    motion_s: float = 0.3  # either side of a frame
    motion_units: float = 0.008  # that a track has to travel in that time,
    motion_tracks: int = 3  # with this many others that do so
    motion_within_units: float = 0.08  # within this distance
    margin_units: float = 0.2  # around the motion, since a part of an object may be all that moves
    max_window_share: float = 0.4  # of the picture; a larger window would gain too little
    sure_score: float = 0.5
    limb_scale: float = 1.2  # of a box, since limbs and spilt flow reach beyond it
    explained_share: float = 0.5  # of the moving points
    clear_side_px: float = 40.0  # of an object in the detector's input
    minor_share: float = 0.05  # of the points on movers, which may lie on smaller ones
    min_pixel_share: float = 0.45  # of `detector_pixels`. With fewer, DETR's boxes lose their tops
    worthwhile_share: float = 0.8  # of those too
    followed_iou: float = 0.4  # of a box that tracks have carried, with one that is detected there
    followed_share: float = 0.75  # of the movers, each weighed by its side
    crowd_boxes: int = 60
    crowd_spots: int = 50
    spot_units: float = 0.04  # moving points that are nearer to each other than this are one spot
    crowd_gain: int = 10  # objects that the quarters have to add
    overlap_units: float = 0.06
    cut_share: float = 0.01  # of a window's side; a box that comes this near to its edge is cut off


DETECTION = DetectionConfig()
