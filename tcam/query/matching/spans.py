"""Arithmetic on many spans of time at once. Spans meet only within a group, such as one object or one video."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Spans:
    groups: np.ndarray
    starts_s: np.ndarray
    ends_s: np.ndarray

    @classmethod
    def joined(cls, parts: list["Spans"]) -> "Spans":
        parts = [cls(np.zeros(0, np.int64), np.zeros(0), np.zeros(0)), *parts]
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    def __getitem__(self, rows: np.ndarray) -> "Spans":
        return Spans(self.groups[rows], self.starts_s[rows], self.ends_s[rows])

    def __len__(self) -> int:
        return len(self.groups)

    def widened(self, margin_s: float) -> "Spans":
        return Spans(self.groups, self.starts_s - margin_s, self.ends_s + margin_s)

    @property
    def start_keys(self) -> np.ndarray:
        """Complex numbers sort by their real part first, so these sort by group and then by time."""
        return self.groups + 1j * self.starts_s

    @property
    def end_keys(self) -> np.ndarray:
        return self.groups + 1j * self.ends_s


def best_rows(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Returns for each of `count` groups the first row with its highest value, or -1 if it has no row."""
    highest = np.full(count, -np.inf)
    np.maximum.at(highest, groups, values)
    rows = np.flatnonzero(values == highest[groups])[::-1]
    best = np.full(count, -1)
    best[groups[rows]] = rows
    return best


def overlapping(first: Spans, second: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows of all pairs that overlap. Its cost follows their number."""
    first_rows, later_rows = _starting_within(first, second, "left")
    second_rows, earlier_rows = _starting_within(second, first, "right")
    return np.concatenate([first_rows, earlier_rows]), np.concatenate([later_rows, second_rows])


def _starting_within(outer: Spans, inner: Spans, side: Literal["left", "right"]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the pairs of rows in which the inner span starts during the outer. "Right" leaves out equal starts."""
    order = np.argsort(inner.start_keys, kind="stable")
    keys = inner.start_keys[order]
    firsts = np.searchsorted(keys, outer.start_keys, side)
    counts = (np.searchsorted(keys, outer.end_keys) - firsts).clip(0)
    outer_rows = np.repeat(np.arange(len(outer)), counts)
    offsets = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return outer_rows, order[firsts[outer_rows] + offsets]


def best_later(first: Spans, second: Spans, values: np.ndarray) -> np.ndarray:
    """Returns for each first span the row with the highest value among those that start after it does, or -1."""
    if not len(second):
        return np.full(len(first), -1)
    order = np.argsort(second.start_keys, kind="stable")
    by_value = np.argsort(values[order], kind="stable")
    ranks = np.empty(len(order), np.int64)
    ranks[by_value] = np.arange(len(order))
    # Read backwards, each group has higher keys than the one before, so one running maximum serves all groups.
    keys = ranks - second.groups[order] * len(order)
    best_from = by_value[np.maximum.accumulate(keys[::-1])[::-1] % len(order)]
    places = np.searchsorted(second.start_keys[order], first.start_keys, "right")
    rows = order[best_from[places.clip(max=len(order) - 1)]]
    return np.where((places < len(order)) & (second.groups[rows] == first.groups), rows, -1)


def runs(spans: Spans, gap_s: float) -> tuple[np.ndarray, Spans]:
    """Joins the spans that overlap or nearly do. Returns each one's run, and the runs."""
    order = np.argsort(spans.start_keys, kind="stable")
    ordered = spans[order]
    reached = np.maximum.accumulate(ordered.end_keys)
    is_first = np.ones(len(spans), bool)
    is_first[1:] = ordered.start_keys[1:] > reached[:-1] + 1j * gap_s
    numbers = np.empty(len(spans), np.int64)
    numbers[order] = is_first.cumsum() - 1
    is_last = np.roll(is_first, -1)
    return numbers, Spans(ordered.groups[is_first], ordered.starts_s[is_first], reached[is_last].imag)


def most_at_once(during: Spans, counted: Spans) -> np.ndarray:
    """Returns for each span of `during` the greatest number of the counted spans that cover one moment of it."""
    starts = np.sort(counted.start_keys)
    ends = np.sort(counted.end_keys)

    def count_at(keys: np.ndarray) -> np.ndarray:
        return np.searchsorted(starts, keys, "right") - np.searchsorted(ends, keys, "right")

    most = count_at(during.start_keys)
    rows, counted_rows = _starting_within(during, counted, "left")
    np.maximum.at(most, rows, count_at(counted.start_keys)[counted_rows])
    return most
