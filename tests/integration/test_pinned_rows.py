"""Today's results, pinned. A change that moves them is a new version of the method: see CONTRIBUTING.md.

The numbers have a little slack, because processors round differently. For that reason too, the models run in 32
bits here. `test_findings.py` and `test_scoreboard.py` run the default arithmetic.
"""

import json
import os
from pathlib import Path

import pytest
from PIL import Image

import tcam
from tcam.datasets.drawn import Sprite, car, film, football

from support.stored import STORED
from support.studio import BLUE, RED, along, shrunk

PINS = Path(__file__).with_name("pinned_rows.json")
SLACK = {"score": 0.03, "box": 2.0, "travel": 3.0, "tracks": 15}

SCENES = {
    "overtaking": lambda: film(
        [
            along(shrunk(car(RED), 0.65), (0, 50, 230), (3, 440, 230)),
            along(shrunk(car(BLUE), 0.65), (0, 170, 165), (3, 320, 165)),
        ],
        3,
    ),
    "stop and return": lambda: film(
        [along(car(), (0, 380, 200), (2, 150, 200), (4.5, 150, 200), (6.5, 380, 200))], 6.5
    ),
    "ball under a pan": lambda: film([Sprite(football(), lambda t: (240 + 60 * t, 40 + 50 * t * t))], 2, pan_px_s=60),
}
SENTENCES = ["a red car driving right", "a blue car driving right", "a car driving left", "a road", "a dog asleep"]

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR")]


def assert_pinned(name, rows):
    pins = json.loads(PINS.read_text())
    if os.environ.get("TCAM_REPIN"):
        lines = (
            f"{json.dumps(key)}: [\n  " + ",\n  ".join(map(json.dumps, each)) + "\n]"
            for key, each in sorted((pins | {name: rows}).items())
        )
        PINS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        pytest.skip("pinned anew")
    assert rows == [
        {key: pytest.approx(value, abs=SLACK[key]) if key in SLACK else value for key, value in row.items()}
        for row in pins[name]
    ]


def outline_of(regions):
    box = regions[["x0", "y0", "x1", "y1"]].mean()
    return {"frames": len(regions), "box": [round(float(side), 1) for side in box]}


def described(video, detector="transformers", **options):
    found = tcam.describe(video, settings={"precision": "float32", "detector": detector}, **options)
    entities = found.entities.set_index("entity_id")
    return [
        {
            "id": row.expression_id.partition("-")[2],
            "text": row.text,
            "span": [round(row.start_s, 2), round(row.end_s, 2)],
            "score": round(row.score, 3),
            "tracks": len(row.track_ids),
            "travel": round(float(entities.displacement_px[row.entity_id]), 1),
        }
        | outline_of(found.regions[found.regions.expression_id == row.expression_id])
        for row in found.expressions.itertuples()
    ]


def drawn(name, folder):
    """As pictures, since a video codec's output depends on the number of cores."""
    for number, frame in enumerate(SCENES[name]()):
        Image.fromarray(frame.image).save(folder / f"{number}.bmp")
    return folder


@pytest.mark.parametrize("name", SCENES)
def test_a_drawn_clip(tmp_path, name):
    assert_pinned(name, described(drawn(name, tmp_path)))


def test_a_drawn_clip_with_a_flat_bank(tmp_path):
    (bank := tmp_path / "bank.txt").write_text("\n".join(SENTENCES))
    assert_pinned("flat bank", described(drawn("overtaking", tmp_path), bank=bank))


@pytest.mark.parametrize("name", ["blackswan", "dog"])
def test_a_real_clip(real_data, name):
    assert_pinned(name, described(real_data / f"davis/videos/{name}.mp4"))


def test_a_real_clip_without_the_detector(real_data):
    assert_pinned("blackswan, undetected", described(real_data / "davis/videos/blackswan.mp4", "none"))


@pytest.mark.parametrize("text", ["a blue car driving left", "something rolling"])
def test_a_search(text):
    hits = tcam.open_index(STORED / "index").search(text)
    assert_pinned(text, [{"id": hit.expression_id, "score": round(hit.score, 3)} for hit in hits.itertuples()])


@pytest.mark.parametrize("text", ["the blue car", "the car that drives right"])
def test_a_grounding(text):
    match = tcam.open_index(STORED / "index").ground("cars.mp4", text)
    span = [round(match.start_s, 2), round(match.end_s, 2)]
    assert_pinned(text, [{"span": span, "score": round(match.score, 3)} | outline_of(match.regions)])
