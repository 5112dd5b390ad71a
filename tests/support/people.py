"""A simulated person as an extracted clip."""

from functools import cache
from itertools import count

import numpy as np

from tcam import boxes
from tcam.simulation.people.drawing import SIZE
from tcam.simulation.people.filming import film_person
from tcam.tracking.masks.from_boxes import box_masks
from tcam.types import ExtractedClip, Instance, Keyframe, MotionField, ObjectTrack, Tracks
from tcam.video.preview import encode_preview


@cache
def _filmed(movement, seed):
    takes = (film_person(np.random.default_rng((99, seed, take)), movement) for take in count())
    return next(each for each in takes if len(each.motions) >= 14 and boxes.sizes(each.boxes_px).max(axis=1).min() > 50)


@cache
def person_clip(movement, seed, way=1):
    """With the instance of a large person, who is in sight for over a second. A `way` of -1 plays it backwards."""
    filmed = _filmed(movement, seed)
    frames, camera = np.arange(len(filmed.times_s)), filmed.camera if way > 0 else np.linalg.inv(filmed.camera[::-1])
    times_s, tracks = (
        filmed.times_s - filmed.times_s[0],
        Tracks(np.zeros((0, len(frames), 2)), np.zeros((0, len(frames)), bool)),
    )
    clip = ExtractedClip(
        clip_id=0,
        shot=0,
        frames=frames,
        end_s=times_s[-1] + times_s[1],
        track_ids=np.zeros(0, int),
        field=MotionField(tracks=tracks, times_s=times_s, camera=camera, width=SIZE[0], height=SIZE[1]),
        keyframes=[Keyframe.quantised(0, np.ones(4), np.ones((2, 2, 4)))],
        preview=encode_preview(filmed.greys[::way, ..., None].repeat(3, axis=3)),
    )
    path = dict(enumerate(filmed.boxes_px[::way]))
    track = ObjectTrack(number=0, labels={"person": 1.0}, moving_probability=1.0, end_s=clip.end_s)
    return clip, Instance.of(clip, np.zeros(0, int), box_masks(clip, path), boxes_px=path, track=track)
