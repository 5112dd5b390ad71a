"""Draws the tutorial's archive, of two cameras with cars and people: `python -m tcam.demo FOLDER`."""

import sys
from collections.abc import Callable, Iterable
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

FILE_S = 4  # the duration of each file
LONGEST_S = 8  # the duration of the longest recording
SKIN = (222, 170, 135)
HAIR = (55, 35, 25)
TROUSERS = (35, 45, 85)
SHOES = (25, 25, 25)
SUPERSAMPLING = 4  # a person is drawn this much larger and then shrunk, for smooth edges

Colour = tuple[int, int, int]


def walk(pose: Pose) -> None:
    pose.blend({"speed": 0.7, "pitch": 4})
    for side, shift in zip(SIDES, (0, np.pi), strict=True):
        phase = 2 * np.pi * 0.9 * pose.times_s + shift
        angles = {
            "hip": 22 * (np.sin(phase) + 0.3),
            "knee": 6 + 50 * ((1 + np.cos(phase + 0.5)) / 2) ** 3,
            "arm_rise": -22 * np.sin(phase),
            "forearm_rise": 20 - 22 * np.sin(phase),
        }
        pose.blend(angles, sides=(side,))


def wave(pose: Pose) -> None:
    swing = np.sin(2 * np.pi * 1.3 * pose.times_s)
    pose.blend({"spread": 9, "arm_rise": 18, "arm_swing": 90, "forearm_rise": 8, "forearm_swing": 90})
    pose.blend({"arm_rise": 75 + 15 * swing, "forearm_rise": 160 + 35 * swing}, sides=SIDES[:1])


def jump(pose: Pose) -> None:
    bounce = np.sin(2 * np.pi * 1.4 * pose.times_s)
    crouch = (-bounce).clip(0)
    arms = 25 + 20 * bounce
    pose.blend({"lift": 0.1 * bounce.clip(0), "hip": 45 * crouch, "knee": 80 * crouch, "spread": 5})
    pose.blend({"arm_rise": arms, "arm_swing": 80, "forearm_rise": arms + 15, "forearm_swing": 70})


@dataclass(frozen=True)
class Person:
    """A stick figure, which is drawn as one layer of a film."""

    joints_px: np.ndarray  # (frames, joints, 3): across, down, and toward the camera
    height_px: float
    shirt: Colour
    shows_face: bool

    @classmethod
    def of(
        cls, move: Callable[[Pose], None], turn_deg: float, feet_px: tuple[int, int], height_px: int, shirt: Colour
    ) -> "Person":
        """Returns a person who makes this move. At a turn of 0 degrees they face right, and at 90 the camera."""
        pose = Pose(np.arange(LONGEST_S * FPS) / FPS)
        move(pose)
        pose.blend({"turn": turn_deg})
        joints = joints_of(pose, np.random.default_rng(0))
        joints = joints[..., [0, 2, 1]] * (1, -1, 1)  # from the skeleton's axes to the picture's
        joints_px = height_px * joints + (*feet_px, 0)
        return cls(joints_px, height_px, shirt, shows_face=45 < turn_deg < 135)

    def layer(self, time_s: float, pan_px_s: float) -> np.ndarray:
        """Returns an RGBA picture of the person at this time."""
        pan_px = (pan_px_s * time_s, 0, 0)
        joints = SUPERSAMPLING * (self.joints_px[round(time_s * FPS)] - pan_px)
        picture = np.zeros((SUPERSAMPLING * HEIGHT, SUPERSAMPLING * WIDTH, 4), np.uint8)

        # Draw from back to front, so that nearer parts hide those behind them.
        far_side, near_side = sorted((0, PER_SIDE), key=lambda offset: joints[SHOULDER + offset, 2])
        self._draw_side(picture, joints, far_side)
        self._draw_trunk(picture, joints)
        self._draw_side(picture, joints, near_side)
        self._draw_head(picture, joints[HEAD])

        small = cv2.resize(picture, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
        return cv2.cvtColor(small, cv2.COLOR_mRGBA2RGBA)

    @property
    def _drawn_height_px(self) -> float:
        return SUPERSAMPLING * self.height_px

    def _draw_side(self, picture: np.ndarray, joints: np.ndarray, offset: int) -> None:
        """Draws one leg and one arm. `offset` is added to the number of each joint, and so chooses the side."""
        limbs = [
            (ANKLE, TOE, 0.045, SHOES),
            (KNEE, ANKLE, 0.065, TROUSERS),
            (HIP, KNEE, 0.09, TROUSERS),
            (SHOULDER, HIP, 0.08, self.shirt),
            (WRIST, HAND, 0.045, SKIN),
            (ELBOW, WRIST, 0.042, SKIN),
            (SHOULDER, ELBOW, 0.06, self.shirt),
        ]
        for start, end, width, colour in limbs:
            self._draw_limb(picture, joints[start + offset], joints[end + offset], width, colour)

    def _draw_trunk(self, picture: np.ndarray, joints: np.ndarray) -> None:
        chest = 0.85 * joints[NECK] + 0.15 * joints[PELVIS]
        self._draw_limb(picture, joints[NECK], joints[HEAD], 0.055, SKIN)
        self._draw_limb(picture, joints[PELVIS], chest, 0.15, self.shirt)

    def _draw_head(self, picture: np.ndarray, head: np.ndarray) -> None:
        height_px = self._drawn_height_px
        crown = head - (0, 0.025 * height_px, 0)
        chin = head + np.array([0, 0.02 * height_px, 0])
        self._draw_limb(picture, crown, crown, 0.115, HAIR)
        self._draw_limb(picture, head, chin, 0.095, SKIN)
        if self.shows_face:
            for across, down, width in ((-0.02, 0, 0.014), (0.02, 0, 0.014), (0, 0.04, 0.018)):  # two eyes and a mouth
                spot = head + height_px * np.array([across, down, 0])
                self._draw_limb(picture, spot, spot, width, HAIR)

    def _draw_limb(self, picture: np.ndarray, start: np.ndarray, end: np.ndarray, width: float, colour: Colour) -> None:
        """Draws a thick line. `width` is a share of the person's height."""
        start_px = start[:2].astype(int).tolist()
        end_px = end[:2].astype(int).tolist()
        # Shading makes the limb look round, and gives the point tracker something to follow.
        for share, light in ((1.0, 0.7), (0.7, 0.9), (0.35, 1.0)):
            shade = light * np.array(colour)
            thickness_px = round(share * width * self._drawn_height_px)
            cv2.line(picture, start_px, end_px, (*shade, 255), thickness_px)


def write_archive(folder: Path) -> None:
    """Writes the videos of both cameras, each camera in a folder of its own."""
    gate: list[Layer] = [
        Sprite(car((40, 80, 200))[:, ::-1], lambda t: (430 - 110 * t, 140)),
        Sprite(car((235, 190, 30))[:, ::-1], lambda t: (1000 - 115 * t, 140)),
        Sprite(car(), lambda t: (-220 + 105 * t, 195)),
        Person.of(walk, turn_deg=0, feet_px=(150, 262), height_px=95, shirt=(240, 240, 240)),
    ]
    yard = [
        Person.of(wave, turn_deg=90, feet_px=(140, 245), height_px=150, shirt=(235, 140, 40)),
        Person.of(jump, turn_deg=80, feet_px=(340, 245), height_px=140, shirt=(50, 160, 70)),
    ]
    _write_recording(folder / "gate", film(gate, LONGEST_S))
    _write_recording(folder / "yard", film(yard, FILE_S, seed=2))


def _write_recording(folder: Path, frames: Iterable[Frame]) -> None:
    """Splits a camera's frames into files that are named by their start, as a recorder does."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, file_frames in groupby(frames, lambda frame: int(frame.time_s // FILE_S)):
        start_s = number * FILE_S
        path = folder / f"2026-03-31_08-00-{start_s:02d}.mp4"
        if path.exists():
            continue  # a rewritten file would be indexed again
        shifted = (Frame(frame.time_s - start_s, frame.image) for frame in file_frames)
        write_mp4(path, shifted, FPS)


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))
