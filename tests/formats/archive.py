"""The drawn videos of the stored index: `python tests/formats/archive.py FOLDER`."""

import sys
from pathlib import Path

from tcam.datasets.drawn import FPS, Sprite, car, film, football
from tcam.video.writing import write_mp4

RIGHTWARD = Sprite(car(), lambda t: (90 + 100 * t, 225))
LEFTWARD = Sprite(car((40, 80, 200))[:, ::-1], lambda t: (400 - 100 * t, 140))
LATE_BALL = Sprite(football(), lambda t: (min(530, 740 - 140 * t), 200))
FILMS = {"gate/cars.mp4": ([LEFTWARD, RIGHTWARD], 3), "yard/ball.mp4": ([LATE_BALL], 4.5), "yard/empty.mp4": ([], 1)}


def write_archive(folder):
    for name, (sprites, duration_s) in FILMS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_mp4(folder / name, film(sprites, duration_s), FPS)
    (folder / "yard/broken.mp4").touch()


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))
