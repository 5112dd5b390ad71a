import numpy as np
import pytest

from tcam.datasets.mot import read_sequences
from tcam.errors import UsageError
from tcam.evaluation.tracking import score_tracks

INFO = "[Sequence]\nname=walk\nimDir=img1\nframeRate=25\n"


def lines(object_id, frames, x, rest="1,-1,-1,-1"):
    return "".join(f"{frame},{object_id},{x + frame},20,30,60,{rest}\n" for frame in frames)


def sequence(folder, truth, info=INFO):
    (folder / "train/walk/gt").mkdir(parents=True)
    (folder / "train/walk/seqinfo.ini").write_text(info)
    (folder / "train/walk/gt/gt.txt").write_text(truth)
    [found] = read_sequences(str(folder))
    return found


def test_a_switch_of_identity_costs_what_the_definitions_say(tmp_path):
    pytest.importorskip("trackeval")
    walk = sequence(tmp_path, truth := lines(1, range(1, 11), 0))
    perfect, switched = (
        score_tracks([(walk, 10, found)], True)
        for found in (truth, lines(1, range(1, 6), 0) + lines(2, range(6, 11), 0))
    )
    assert [perfect[name] for name in ("HOTA", "IDF1", "MOTA")] == [100] * 3
    assert [switched[name] for name in ("HOTA", "IDF1", "MOTA")] == pytest.approx([100 * 0.5**0.5, 50, 90])
    assert score_tracks([(walk, 10, "")], True)["HOTA"] == 0


def test_a_box_on_one_of_the_benchmarks_distractors_counts_neither_way(tmp_path):
    pytest.importorskip("trackeval")
    walk = sequence(tmp_path, lines(1, [1, 2], 0, "1,1,1") + lines(2, [1, 2], 200, "0,7,1"))
    assert score_tracks([(walk, 2, lines(1, [1, 2], 0) + lines(2, [1, 2], 200))], True)["MOTA"] == 100


@pytest.mark.parametrize(
    "text", ["1, 1, 1, 20, 30, 60\r\n\r\n", "\ufeff1 1 1 20 30 60 1", '"1";"1";"1";"20";"30";"60"']
)
def test_truth_is_read_as_people_save_it(tmp_path, text):
    np.testing.assert_equal(sequence(tmp_path, text).truth, [[1, 1, 1, 20, 30, 60, 1, -1, -1]])


@pytest.mark.parametrize(
    ("truth", "info", "message"),
    [
        (lines(1, [0], 0), INFO, "line 1, should be"),
        (lines(1, [1, 1], 0), INFO, "line 2, gives object 1 a second box"),
        ("1,1,,20,30,60,1", INFO, "line 1, should be"),
        ("1;1;0,5;20;30;60", INFO, "line 1, should be"),
        ("", INFO, "has no box"),
        (lines(1, [1], 0), "[Sequence]", "frameRate=25"),
    ],
)
def test_a_bad_sequence_is_refused_with_its_fault(tmp_path, truth, info, message):
    with pytest.raises(UsageError, match=message):
        sequence(tmp_path, truth, info)
