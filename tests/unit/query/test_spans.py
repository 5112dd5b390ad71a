"""The arithmetic on spans, against plain loops."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tcam.query.matching.spans import Spans, best_later, most_at_once, overlapping, runs

ROWS = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12), st.integers(1, 6)), max_size=8)


def spans(rows):
    groups, starts, lengths = np.array(rows, int).reshape(-1, 3).T
    return Spans(groups, starts.astype(float), (starts + lengths).astype(float))


def moments(row):
    group, start, length = row
    return {(group, time) for time in range(start, start + length)}


@given(ROWS, ROWS)
def test_each_overlapping_pair_is_found_once(first, second):
    pairs = sorted(zip(*overlapping(spans(first), spans(second)), strict=True))
    assert pairs == [(i, j) for i, a in enumerate(first) for j, b in enumerate(second) if moments(a) & moments(b)]


@given(ROWS, ROWS)
def test_the_best_later_span_is_of_the_same_group(first, second):
    values = np.array([length for _, _, length in second], float)
    for (group, start, _), row in zip(first, best_later(spans(first), spans(second), values), strict=True):
        later = [j for j, other in enumerate(second) if other[0] == group and other[1] > start]
        assert (row in later and values[row] == values[later].max()) if later else row == -1


@given(ROWS)
def test_runs_cover_what_their_spans_do_and_never_touch(rows):
    numbers, joined = runs(spans(rows), gap_s=0)
    covered = [moments((g, int(s), int(e - s))) for g, s, e in zip(*vars(joined).values(), strict=True)]
    for number, own in enumerate(covered):
        assert own == set().union(*(moments(row) for row, run in zip(rows, numbers, strict=True) if run == number))
    assert ((np.diff(joined.groups) > 0) | (joined.starts_s[1:] > joined.ends_s[:-1])).all()


@given(ROWS, ROWS)
def test_the_most_at_once(during, counted):
    expected = [max(sum(moment in moments(other) for other in counted) for moment in moments(row)) for row in during]
    assert most_at_once(spans(during), spans(counted)).tolist() == expected
