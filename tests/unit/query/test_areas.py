import unicodedata

import numpy as np
import pytest

from tcam.errors import UsageError
from tcam.query.counts.areas import gather_areas

COMPOSED = "Südtor"
DECOMPOSED = unicodedata.normalize("NFD", COMPOSED)


def areas_in(folder, text):
    (folder / "areas.yaml").write_text(text, "utf-8")
    return gather_areas({}, {}, [str(folder / "areas.yaml")])


@pytest.mark.parametrize(
    "points",
    [
        "0.5,0,0.25,1",
        "(.5, 0); (2.5e-1, 1.)",
        ["0.5,0", "0.25 1"],
        [(0.5, 0), (0.25, 1)],
        [[0.5, 0], 0.25, 1],
        np.array([[0.5, 0], [0.25, 1]], np.float32),
        [(np.float64(0.5), np.int64(0)), (np.float32(0.25), 1)],
    ],
)
def test_points_may_come_as_text_lists_or_arrays(points):
    [line] = gather_areas({"kerb": points}, {}, [])
    assert line.points.tolist() == [[0.5, 0], [0.25, 1]]


@pytest.mark.parametrize("points", [None, {"points": {"x": 0.5}}, [0.5, 0, "half", 1], [0.5, 0, float("nan"), 1]])
def test_what_is_no_number_is_named(points):
    with pytest.raises(UsageError, match=r"'kerb' has .*, which is no number"):
        gather_areas({"kerb": points}, {}, [])


def test_names_are_composed(tmp_path):
    [line] = areas_in(tmp_path, f"{DECOMPOSED}: {{lines: {{{DECOMPOSED}: [0.5, 0, 0.5, 1]}}}}")
    assert (line.camera, line.name) == (COMPOSED, COMPOSED)


def test_two_spellings_of_a_camera_cannot_each_have_a_line_of_one_name(tmp_path):
    lines = "{lines: {kerb: [0.5, 0, 0.5, 1]}}"
    with pytest.raises(UsageError, match="two lines or zones called 'kerb'"):
        areas_in(tmp_path, f"{COMPOSED}: {lines}\n{DECOMPOSED}: {lines}")
