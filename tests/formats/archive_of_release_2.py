"""The drawn videos of the index in `release-2`: `python tests/formats/archive_of_release_2.py FOLDER`."""

import sys
from pathlib import Path

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.demo import Person, wave
from tcam.video.types import Frame
from tcam.video.writing import write_mp4

FILE_S = 2
PASSING_CAR = Sprite(car(), lambda t: (80 + 90 * t, 225))
PARKED_CAR = Sprite(car(), lambda t: (100, 150))


def write_archive(folder):
    """A car passes a parked one in two consecutive files of one camera, and a person waves at another."""
    (folder / "gate").mkdir(parents=True)
    (folder / "yard").mkdir()
    frames = list(film([PARKED_CAR, PASSING_CAR], 2 * FILE_S))
    for start_s in (0, FILE_S):
        part = frames[start_s * FPS : (start_s + FILE_S) * FPS]
        shifted = [Frame(frame.time_s - start_s, frame.image) for frame in part]
        write_mp4(folder / f"gate/2026-03-31_08-00-0{start_s}.mp4", shifted, FPS)
    waving = Person.of(wave, 90, (140, 245), 150, (235, 140, 40))
    write_mp4(folder / "yard/2026-03-31_09-00-00.mp4", film([waving], FILE_S, seed=2), FPS)
    (folder / "yard/2026-03-31_09-30-00.mp4").touch()


if __name__ == "__main__":
    write_archive(Path(sys.argv[1]))
