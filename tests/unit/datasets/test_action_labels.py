import math

import pytest

from tcam.datasets.actions import LabelledSpan, read_spans
from tcam.errors import UsageError


@pytest.fixture
def root(tmp_path):
    for name in ("Kick_ball/a.mp4", "SitDown/day 1/b.avi", "tcam-tables/c.mp4"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(b"x")
    return tmp_path


def test_a_folder_for_each_action(root):
    assert [(span.label, span.end_s) for span in read_spans(str(root), "train")] == [
        ("kick ball", math.inf),
        ("sit down", math.inf),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "video,action,start_s,end_s\nKick_ball/a.mp4,waving,1.5,3\n",
        "\ufeffVideo;Action;Start_s;End_s\r\n\r\nKick_ball/a.mp4; Waving ;1,5;3\r\nKick_ball/a.mp4;waving;1,5;3\r\n",
    ],
)
def test_spans_as_a_spreadsheet_saves_them(root, text):
    (root / "spans.csv").write_text(text, newline="")
    assert read_spans(str(root), "train") == [LabelledSpan(f"{root}/Kick_ball/a.mp4", "waving", 1.5, 3)]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("loose.mp4", "x", "in no action's folder"),
        ("test.csv", "video,action", "no split 'train'"),
        ("train.csv", "video,action,start,end\nKick_ball/a.mp4,waving,1,2", "start_s and end_s"),
        ("train.csv", "video,action,start_s,end_s\nKick_ball/a.mp4,waving,0:01,2", "row 2: start_s '0:01' is not a"),
        ("train.csv", "video,action,start_s,end_s\nKick_ball/a.mp4,waving,3,2", "end_s above it"),
        ("train.csv", "video,action,start_s,end_s\nKick_ball/a.mp4,waving,,2", "has no start_s"),
        ("train.csv", "video,action\nKick_ball/a.mp4,", "has no action"),
        ("train.csv", "video,action\ngone.mp4,waving", "gone.mp4 is missing"),
        ("train.csv", "video,action\n", "0 actions"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(root, name, text, cause):
    (root / name).write_text(text)
    with pytest.raises(UsageError, match=cause):
        read_spans(str(root), "train")
