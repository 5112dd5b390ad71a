"""The scoreboard's figures for paths whose faults are known."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.scoreboard import targets, tracking
from benchmarks.scoreboard.clips import SETS, SPLIT, sources_of
from benchmarks.scoreboard.paths import on_every_frame

SEQUENCE = pd.Series({"frames": 40, "camera": "fixed", "width": 100, "height": 100})
FRAMES = np.arange(40)


def walker(name, frames=FRAMES, speed_px=2, top=10):
    """At the usual speed, its feet cross all three upright lines."""
    left = 5.0 + speed_px * frames
    box = {"x0": left, "y0": float(top), "x1": left + 10, "y1": top + 10.0}
    return pd.DataFrame({"id": name, "frame": frames, "is_marked": True} | box)


def joined(*paths):
    return pd.concat(paths, ignore_index=True)


def test_the_labels_themselves_score_full_marks_and_nothing_scores_none():
    perfect = tracking.compare(walker(1), walker("a"), SEQUENCE)
    assert (perfect["HOTA"], perfect["crossings"], perfect["miscounted"]) == (100, 3, 0)
    empty = tracking.compare(walker(1), walker("a")[:0], SEQUENCE)
    assert (empty["HOTA"], empty["miscounted"]) == (0, 3)


def test_a_track_that_breaks_on_a_line_costs_identity_and_a_crossing():
    row = tracking.compare(walker(1), joined(walker("a", FRAMES[:20]), walker("b", FRAMES[20:])), SEQUENCE)
    assert (row["DetA"], row["AssA"], row["IDF1"], row["miscounted"]) == (100, 50, 50, 1)


def test_what_never_moves_and_what_is_ignored_count_neither_way():
    labels = joined(walker(1), walker(2, speed_px=0, top=50))
    found = joined(walker("a"), walker("parked", speed_px=0, top=50), walker("far", top=80))
    assert tracking.compare(labels, found, SEQUENCE)["DetA"] == 50
    assert tracking.compare(labels, tracking.outside(found, np.array([[0, 75, 100, 25]])), SEQUENCE)["DetA"] == 100


def test_a_target_is_followed_and_named_by_the_entity_that_is_on_it_longest():
    found = joined(walker("a", FRAMES[:10]), walker("b", FRAMES[10:30]), walker("elsewhere", top=60))
    nouns = {"a": "person", "b": "bird", "elsewhere": "person"}
    row = targets.compare(walker(1), found, nouns, "person")
    assert (row["found"], row["followed"], row["named"]) == (0.75, 0.5, False)


def test_short_gaps_are_bridged_and_long_ones_are_not():
    tracked = walker("a", np.array([0, 2, 30, 32])).rename(columns={"id": "entity_id"})
    path = on_every_frame(tracked, fps=10)
    assert (path.frame.tolist(), path.x0[1]) == ([0, 1, 2, 30, 31, 32], 7)


@pytest.mark.parametrize("set_name", SETS)
def test_the_parts_name_real_clips_and_no_held_out_one_is_among_the_others(real_data, set_name):
    parts = {part: sources_of(real_data, set_name, part) for part in ("held_out", "quick", "development")}
    assert [len(parts[part]) for part in SPLIT] == [len(SPLIT[part][set_name]) for part in SPLIT]
    assert set(parts["quick"]) <= set(parts["development"]) - set(parts["held_out"])
