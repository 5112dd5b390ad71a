from dataclasses import replace

import cv2
import numpy as np

from tcam.models.points.camera import carry, estimate_camera, without_objects
from tcam.types import Detections, MotionField, Tracks

from support.patches import HEIGHT, WIDTH, texture, tracked


def test_a_bus_that_fills_most_of_the_picture_is_not_the_camera():
    start = np.mgrid[4:WIDTH:8, 4:HEIGHT:8].reshape(2, -1).T.astype(np.float32)
    shifts = np.where(start[:, :1] < 220, [6, 0], [-1, 0])
    tracks = Tracks(np.stack([start, start + shifts], axis=1).astype(np.float32), np.ones((len(start), 2), bool))
    camera = estimate_camera(tracks, WIDTH, HEIGHT)
    field = MotionField(tracks=tracks, times_s=np.arange(2.0), camera=camera, width=WIDTH, height=HEIGHT)
    bus = Detections(np.array([[0, 0, 220, HEIGHT]]), np.array(["bus"]), np.ones(1))

    def pan_px(found):
        return round(float(carry(without_objects(field, {0: found}).camera[0], np.array([100, 100]))[0]) - 100)

    assert (pan_px(bus), pan_px(replace(bus, scores=np.array([0.1])))) == (-1, 6)


def test_snow_over_a_bare_road_is_not_the_camera():
    times_s, flakes = np.arange(24) / 12, np.random.default_rng(0).random((250, 2)) * (WIDTH, HEIGHT)

    def picture(time_s):
        image = np.full((HEIGHT, WIDTH, 3), 80, np.uint8)
        for x, y in np.ndindex(3, 2):
            cv2.line(image, (10 + 140 * x, 10 + 150 * y), (30 + 140 * x, 25 + 150 * y), (200, 200, 200), 3)
        for x, y in flakes:
            cv2.circle(image, (int(x), int(y + 70 * time_s) % HEIGHT), 1, (255, 255, 255), -1)
        return image

    assert tracked(map(picture, times_s), times_s).camera_motion.words == "still"


def test_a_real_tilt_is_still_seen():
    times_s, scene = np.arange(24) / 12, texture(WIDTH, HEIGHT + 100, 0)
    assert tracked((scene[3 * at : 3 * at + HEIGHT] for at in range(24)), times_s).camera_motion.words == "tilts down"
