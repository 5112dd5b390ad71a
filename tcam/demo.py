"""Draws the tutorial's archive, of two cameras with cars and people: `python -m tcam.demo FOLDER`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from tcam.datasets.drawn import FPS, HEIGHT, WIDTH, Layer, Sprite, car, film
from tcam.simulation.people.skeleton import (
    ANKLE,
    ELBOW,
    HAND,
    HEAD,
    HIP,
    KNEE,
    NECK,
    PELVIS,
    PER_SIDE,
    SHOULDER,
    SIDES,
    TOE,
    WRIST,
    Pose,
    joints_of,
)
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

FILE_S, LONGEST_S = 4, 8
SKIN, HAIR, TROUSERS, SHOES = (222, 170, 135), (55, 35, 25), (35, 45, 85), (25, 25, 25)
FINENESS = 4  # a person is drawn this much larger and then shrunk, for smooth edges

Colour = tuple[int, int, int]


def walk(pose: Pose) -> None:
    pose.blend({"speed": 0.7, "pitch": 4})
    for side, shift in zip(SIDES, (0, np.pi), strict=True):
        phase = 2 * np.pi * 0.9 * pose.times_s + shift
        legs = {"hip": 22 * (np.sin(phase) + 0.3), "knee": 6 + 50 * ((1 + np.cos(phase + 0.5)) / 2) ** 3}
        pose.blend(legs | {"arm_rise": -22 * np.sin(phase), "forearm_rise": 20 - 22 * np.sin(phase)}, sides=(side,))


def wave(pose: Pose) -> None:
    swing = np.sin(2 * np.pi * 1.3 * pose.times_s)
    pose.blend({"spread": 9, "arm_rise": 18, "arm_swing": 90, "forearm_rise": 8, "forearm_swing": 90})
    pose.blend({"arm_rise": 75 + 15 * swing, "forearm_rise": 160 + 35 * swing}, sides=SIDES[:1])


def jump(pose: Pose) -> None:
    bounce = np.sin(2 * np.pi * 1.4 * pose.times_s)
    crouch, arms = (-bounce).clip(0), 25 + 20 * bounce
    pose.blend({"lift": 0.1 * bounce.clip(0), "hip": 45 * crouch, "knee": 80 * crouch, "spread": 5})
    pose.blend({"arm_rise": arms, "arm_swing": 80, "forearm_rise": arms + 15, "forearm_swing": 70})


@dataclass(frozen=True)
class Person:
    joints_px: np.ndarray  # (frames, joints, 3): across, down, and toward the camera
    height_px: float
    shirt: Colour
    shows_face: bool

    @classmethod
    def of(
        cls, move: Callable[[Pose], None], turn_deg: float, feet_px: tuple[int, int], height_px: int, shirt: Colour
    ) -> "Person":
        """A turn of 0 faces right, and one of 90 the camera."""
        move(pose := Pose(np.arange(LONGEST_S * FPS) / FPS))
        pose.blend({"turn": turn_deg})
        joints = joints_of(pose, np.random.default_rng(0))[..., [0, 2, 1]] * (1, -1, 1)
        return cls(height_px * joints + (*feet_px, 0), height_px, shirt, 45 < turn_deg < 135)

    def layer(self, time_s: float, pan_px_s: float) -> np.ndarray:
        joints = FINENESS * (self.joints_px[round(time_s * FPS)] - (pan_px_s * time_s, 0, 0))
        picture, unit_px = np.zeros((FINENESS * HEIGHT, FINENESS * WIDTH, 4), np.uint8), FINENESS * self.height_px

        def limb(start: np.ndarray, end: np.ndarray, width: float, colour: Colour) -> None:
            first, last = (point[:2].astype(int).tolist() for point in (start, end))
            for share, light in ((1.0, 0.7), (0.7, 0.9), (0.35, 1.0)):  # rounder, and something to track
                cv2.line(picture, first, last, (*(light * np.array(colour)), 255), round(share * width * unit_px))

        side = [(ANKLE, TOE, 0.045, SHOES), (KNEE, ANKLE, 0.065, TROUSERS), (HIP, KNEE, 0.09, TROUSERS)]
        side += [(SHOULDER, HIP, 0.08, self.shirt), (WRIST, HAND, 0.045, SKIN), (ELBOW, WRIST, 0.042, SKIN)]
        side += [(SHOULDER, ELBOW, 0.06, self.shirt)]
        for number, shift in enumerate(sorted((0, PER_SIDE), key=lambda each: joints[SHOULDER + each, 2])):
            for first, last, width, colour in side:
                limb(joints[first + shift], joints[last + shift], width, colour)
            if number == 0:
                limb(joints[NECK], joints[HEAD], 0.055, SKIN)
                limb(joints[PELVIS], 0.85 * joints[NECK] + 0.15 * joints[PELVIS], 0.15, self.shirt)
        limb(top := joints[HEAD] - (0, 0.025 * unit_px, 0), top, 0.115, HAIR)
        limb(joints[HEAD], joints[HEAD] + (0, 0.02 * unit_px, 0), 0.095, SKIN)
        if self.shows_face:
            for across, down, width in ((-0.02, 0, 0.014), (0.02, 0, 0.014), (0, 0.04, 0.018)):
                limb(spot := joints[HEAD] + unit_px * np.array([across, down, 0]), spot, width, HAIR)
        small = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(small, cv2.COLOR_mRGBA2RGBA)


def write_archive(folder: Path) -> None:
    gate: list[Layer] = [
        Sprite(car((40, 80, 200))[:, ::-1], lambda t: (430 - 110 * t, 140)),
        Sprite(car((235, 190, 30))[:, ::-1], lambda t: (1000 - 115 * t, 140)),
        Sprite(car(), lambda t: (-220 + 105 * t, 195)),
        Person.of(walk, 0, (150, 262), 95, (240, 240, 240)),
    ]
    yard = [Person.of(wave, 90, (140, 245), 150, (235, 140, 40)), Person.of(jump, 80, (340, 245), 140, (50, 160, 70))]
    films = {"gate": film(gate, LONGEST_S), "yard": film(yard, FILE_S, seed=2)}
    for camera, frames in films.items():
        (folder / camera).mkdir(parents=True, exist_ok=True)
        for number, own in groupby(frames, lambda frame: int(frame.time_s // FILE_S)):
            path = folder / camera / f"2026-03-31_08-00-{number * FILE_S:02d}.mp4"
            if not path.exists():  # a rewritten file would be indexed again
                write_mp4(path, (Frame(each.time_s - number * FILE_S, each.image) for each in own), FPS)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))
