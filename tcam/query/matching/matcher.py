"""Evaluates a condition on candidates. "And" multiplies probabilities, and "or" takes the highest."""

from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tcam.query.language import conditions as c
from tcam.query.matching import places
from tcam.query.matching.candidates import Candidates, is_among
from tcam.query.matching.conduct import ConductJudge
from tcam.query.matching.config import CONDUCT, LIKELY, PLACES
from tcam.query.matching.context import Context
from tcam.query.matching.fit import Fit
from tcam.query.matching.looks import LooksJudge
from tcam.query.matching.neighbours import identities
from tcam.query.matching.paths import paths_of
from tcam.query.matching.scope import scope_fit
from tcam.query.matching.spans import Spans, best_later, best_rows, most_at_once, overlapping, runs

MUTUAL_RELATIONS = ("meeting", "moving together", "passing")  # only one of the two objects has the row


class Matcher:
    def __init__(self, context: Context, candidates: Candidates, is_own: np.ndarray | None = None) -> None:
        """`is_own` marks the objects that may be hits. The others are only their pieces in other files."""
        self._context = context
        self._candidates = candidates
        self._owners = candidates.owners
        self._count = len(candidates.objects)
        self._findings = Spans(candidates.owners, candidates.starts_s, candidates.ends_s)
        is_counted = np.ones(self._count, bool) if is_own is None else is_own
        self.looks = LooksJudge(candidates, context.embeddings, context.subjects, is_counted)
        self._conduct = ConductJudge(candidates, context.embeddings, self.looks, is_counted)

    def of_real_objects(self, condition: c.Condition, among: np.ndarray | None = None) -> Fit:
        """Returns the probability that each finding is of a real object, and meets the condition."""
        among = np.ones(len(self._owners), bool) if among is None else among
        return self._fit(condition, among).times(self.looks.real[self._owners])

    def spans_of(self, fit: Fit) -> Spans:
        """Returns when the fit holds within each finding. The groups are the objects."""
        starts_s = np.maximum(self._candidates.starts_s, fit.from_s)
        return Spans(self._owners, starts_s, np.maximum(starts_s, np.minimum(self._candidates.ends_s, fit.to_s)))

    def whole_spans_of(self, fit: Fit) -> Spans:
        """The same, with all else of the object's life that the fit rests on."""
        spans = self.spans_of(fit)
        return Spans(self._owners, np.minimum(spans.starts_s, fit.first_s), np.maximum(spans.ends_s, fit.last_s))

    def best_findings(self, probabilities: np.ndarray) -> np.ndarray:
        """Returns each object's best finding, or -1. Among equals, that is the surest which is no relation."""
        preference = self._candidates.findings["score"].to_numpy() - self._conduct.is_relation
        return best_rows(self._owners, probabilities * (1 + 1e-6 * preference), self._count)

    def _fit(self, condition: c.Condition, among: np.ndarray) -> Fit:
        """Only the findings of `among` can still be hits, so no other's path has to be read."""
        match condition:
            case c.AllOf():
                return self._all_of(condition, among)
            case c.AnyOf():
                return reduce(Fit.__or__, (self._fit(part, among) for part in condition.parts))
            case c.Not():
                return Fit(1 - self._fit(condition.inner, among).probabilities)
            case c.Ever():
                return self._ever(condition, among)
            case c.Then():
                return self._then(condition, among)
            case c.Lasting():
                return self._lasting(condition, among)
            case c.Number():
                return self._number(condition)
            case c.Scope():
                return scope_fit(condition, self._candidates, self._context.zone)
            case c.Motion():
                return Fit(self._conduct.motion(condition))
            case c.Speed():
                return Fit(self._conduct.speed(condition))
            case c.Action():
                return self._judged_again(condition, self._conduct.action(condition))
            case c.Relation():
                return self._relation(condition)
            case c.Company():
                return self._company(condition, among)
            case c.AtArea():
                return self._at_area(condition, among)
        return self._judged_again(condition, Fit(self._of_objects(condition)[self._owners]))

    def _of_objects(self, condition: c.Condition) -> np.ndarray:
        """Returns a probability for each object, of a condition that does not change with time."""
        match condition:
            case c.Kind():
                return self.looks.kind(condition)
            case c.Colour():
                return self.looks.colour(condition)
            case c.Looks():
                return self.looks.looks(condition)
            case c.Size():
                return self.looks.size(condition)
            case c.Place():
                return self.looks.place(condition)
            case c.Rides():
                carriers = self._entity_rows(self._candidates.objects["carried_by"])
                return np.where(carriers < 0, 0, self.best_of(condition.other)[carriers])
            case c.Unusual():
                rarities = self._context.rarities.strongest(condition.aspect)
                rows = pc.index_in(self._candidates.objects["entity_id"], rarities["entity_id"].combine_chunks())
                return rarities["probability"].take(rows).fill_null(0).to_numpy().copy()
        assert isinstance(condition, c.Unknown)
        return np.zeros(self._count)

    def _judged_again(self, condition: c.Condition, fit: Fit) -> Fit:
        verdicts = self._context.verdicts.get(condition)
        if not verdicts:
            return fit
        factors = np.array([verdicts.get(key, 1.0) for key in self._candidates.keys])[self._owners]
        return fit.times(factors / (1 + (factors - 1) * fit.probabilities))

    def _all_of(self, condition: c.AllOf, among: np.ndarray) -> Fit:
        fit = Fit(np.ones(len(self._owners)))
        for part in condition.parts:
            fit &= self._fit(part, among & (fit.probabilities > PLACES.worth_reading))
        return fit

    @cached_property
    def _identities(self) -> np.ndarray:
        return identities(self._candidates)[self._owners]

    def _whole_lives(self, among: np.ndarray) -> np.ndarray:
        """Marks all findings of the objects that have any of these, in whichever file."""
        return np.isin(self._identities, self._identities[among])

    def _ever(self, condition: c.Ever, among: np.ndarray) -> Fit:
        inner = self._fit(condition.inner, self._whole_lives(among))
        rows = self.best_findings(inner.probabilities)[self._owners]
        spans = self.whole_spans_of(inner)[rows]
        return Fit(inner.probabilities[rows]).covering(spans.starts_s, spans.ends_s)

    @cached_property
    def _origins_s(self) -> np.ndarray:
        return np.nan_to_num(self._candidates.clocks_s)

    def _across_files(self, spans: Spans) -> Spans:
        """Returns the findings' spans on the clock, grouped by the object that goes on from file to file."""
        return Spans(self._identities, spans.starts_s + self._origins_s, spans.ends_s + self._origins_s)

    def _within_file(self, fit: Fit, first_s: np.ndarray, last_s: np.ndarray) -> Fit:
        """Makes a fit cover these times on the clock, as far as its own file has them."""
        durations_s = self._candidates.videos["duration_s"].to_numpy()[self._candidates.video_rows[self._owners]]
        return fit.covering((first_s - self._origins_s).clip(0), np.minimum(last_s - self._origins_s, durations_s))

    def _then(self, condition: c.Then, among: np.ndarray) -> Fit:
        first = self._fit(condition.first, among)
        second = self._fit(condition.second, self._whole_lives(among))
        later = self._across_files(self.spans_of(second))
        rows = best_later(self._across_files(self.spans_of(first)), later, second.probabilities)
        is_followed = (rows >= 0) & (rows != np.arange(len(rows)))
        last_s = self._across_files(self.whole_spans_of(second)).ends_s[rows]
        fit = first.times(np.where(is_followed, second.probabilities[rows], CONDUCT.unsaid_motion))
        return self._within_file(fit, np.full(len(rows), np.inf), np.where(is_followed, last_s, -np.inf))

    def _lasting(self, condition: c.Lasting, among: np.ndarray) -> Fit:
        inner = self._fit(condition.inner, self._whole_lives(among))
        ends_s = np.minimum(self._conduct.rest_ends_s, inner.to_s)
        spans = self._across_files(replace(self.spans_of(inner), ends_s=ends_s))
        holds = np.flatnonzero(inner.probabilities > LIKELY)
        numbers, stays = runs(spans[holds], CONDUCT.bridged_s)
        first_s = spans.starts_s.copy()
        last_s = spans.ends_s.copy()
        first_s[holds] = stays.starts_s[numbers]
        last_s[holds] = stays.ends_s[numbers]
        shares = _share_met(last_s - first_s, condition.least_s, condition.most_s)
        return self._within_file(inner.times(shares), first_s, last_s)

    def _in_videos(self, spans: Spans) -> Spans:
        return Spans(self._candidates.video_rows[spans.groups], spans.starts_s, spans.ends_s)

    def _number(self, condition: c.Number) -> Fit:
        inner = self._fit(condition.inner, np.ones(len(self._owners), bool))
        spans = self.spans_of(inner)
        _, stays = runs(spans[inner.probabilities * self.looks.real[self._owners] > LIKELY], CONDUCT.bridged_s)
        stays = stays[stays.ends_s - stays.starts_s > CONDUCT.at_once_s].widened(-CONDUCT.at_once_s / 2)
        counts = most_at_once(self._in_videos(spans), self._in_videos(stays))
        return inner.times(_share_met(counts.clip(1), condition.least, condition.most))

    def best_of(self, condition: c.Condition | None) -> np.ndarray:
        """Returns for each object the probability that it meets a condition at some time."""
        if condition is None:
            return np.ones(self._count)
        best = np.zeros(self._count)
        np.maximum.at(best, self._owners, self.of_real_objects(condition).probabilities)
        return best

    def _entity_rows(self, entity_ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
        known = self._candidates.objects["entity_id"].combine_chunks()
        return pc.index_in(entity_ids, known, skip_nulls=True).fill_null(-1).to_numpy()

    def _relation(self, relation: c.Relation) -> Fit:
        """It holds for the findings of the relation, and for what either object does meanwhile."""
        findings = self._candidates.findings
        rows = np.flatnonzero(is_among(findings["relation"], relation.names))
        others = self._entity_rows(pc.list_element(findings["other_entity_ids"].take(pa.array(rows)), 0))
        rows = rows[others >= 0]
        pairs = np.column_stack([self._owners[rows], others[others >= 0]])
        if relation.is_passive:
            pairs = pairs[:, ::-1]
        is_mutual = is_among(findings["relation"], MUTUAL_RELATIONS)[rows]
        subjects, partners = np.concatenate([pairs, pairs[is_mutual, ::-1]]).T
        rows = np.concatenate([rows, rows[is_mutual]])
        events = Spans(subjects, self._candidates.starts_s[rows], self._candidates.ends_s[rows])
        fit = self._during(events, self._conduct.sure[rows] * self.best_of(relation.other)[partners])
        # A hit shows the relation's own finding where it can.
        return fit.times(np.where(is_among(findings["relation"], relation.names), 1, 0.999))

    def _during(self, events: Spans, probabilities: np.ndarray) -> Fit:
        """Gives each finding the likeliest, and then longest, of its object's events that overlap it."""
        finding_rows, event_rows = overlapping(self._findings, events)
        preference = probabilities * (1 + 1e-9 * (events.ends_s - events.starts_s))
        best = best_rows(finding_rows, preference[event_rows], len(self._owners))
        # A finding with no event has the row -1, and so gets the value that is put last here.
        chosen = np.append(event_rows, -1)[best]
        from_s = np.append(events.starts_s, -np.inf)[chosen]
        to_s = np.append(events.ends_s, np.inf)[chosen]
        return Fit(np.append(probabilities, 0)[chosen], from_s, to_s)

    def _objects_of(self, among: np.ndarray) -> np.ndarray:
        return np.bincount(self._owners[among], minlength=self._count) > 0

    def _company(self, company: c.Company, among: np.ndarray) -> Fit:
        other = self.of_real_objects(company.other)
        if company.how == "near":
            return self._near(other, among)
        own = self._in_videos(self._findings)
        rows = np.flatnonzero(other.probabilities > PLACES.worth_reading)
        others = self._in_videos(self.spans_of(other)[rows])
        if company.how == "before":
            first_seen_s = self._candidates.numbers("start_s")[self._owners[rows]]
            later = best_later(own, Spans(others.groups, first_seen_s, first_seen_s), other.probabilities[rows])
            return Fit(np.append(other.probabilities[rows], 0)[later])
        subjects = np.flatnonzero(among)
        own_rows, other_rows = overlapping(own[subjects], others)
        own_rows = subjects[own_rows]
        is_another = self._owners[own_rows] != self._owners[rows[other_rows]]
        probabilities = np.zeros(len(own))
        np.maximum.at(probabilities, own_rows[is_another], other.probabilities[rows[other_rows[is_another]]])
        return Fit(probabilities)

    def _near(self, other: Fit, among: np.ndarray) -> Fit:
        others = np.zeros(self._count)
        np.maximum.at(others, self._owners, other.probabilities)
        is_subject = self._objects_of(among)
        is_other = others > PLACES.worth_reading
        videos = self._candidates.video_rows
        has_both = np.isin(videos, videos[is_subject]) & np.isin(videos, videos[is_other])
        all_paths = paths_of(self._context.index, self._candidates, has_both & (is_subject | is_other))
        found = [places.encounters(paths, is_subject, is_other) for paths in all_paths]
        moments = Spans.joined([spans for spans, _ in found])
        partners = np.concatenate([np.zeros(0, int), *(rows for _, rows in found)])
        pairs = Spans(moments.groups * self._count + partners, moments.starts_s, moments.ends_s)
        _, stays = runs(pairs, PLACES.tick_s)
        subjects, partners = np.divmod(stays.groups, self._count)
        return self._during(Spans(subjects, stays.starts_s, stays.ends_s), others[partners])

    def _at_area(self, condition: c.AtArea, among: np.ndarray) -> Fit:
        areas = [area for area in self._context.areas if condition.name in places.names_of(area)]
        cameras = self._candidates.videos["camera"].to_pylist()
        has_area = np.array([any(area.applies_to(camera) for area in areas) for camera in cameras])
        is_chosen = self._objects_of(among) & has_area[self._candidates.video_rows]
        found = []
        for paths in paths_of(self._context.index, self._candidates, is_chosen):
            own = [area for area in areas if area.applies_to(paths.video["camera"])]
            found += [places.times_at(condition, area, paths) for area in own]
        events = Spans.joined(found)
        return self._during(events, np.ones(len(events)))


def _share_met(values: np.ndarray, least: float | None, most: float | None) -> np.ndarray:
    """Returns 1 within the bounds. Outside them it is little, and the less the farther off a value is."""
    shares = np.ones(len(values))
    if least:
        shares = np.where(values >= least, shares, CONDUCT.unmet_share * values / least)
    if most is not None:
        shares = np.where(values <= most, shares, CONDUCT.unmet_share * max(most, 0) / values.clip(1e-6))
    return shares
