"""Judges what objects are and how they look, from their names, their colours and their vectors."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from scipy.special import expit

from tcam.captioning.classifier import ROAD_VEHICLES
from tcam.query.language.conditions import Action, Colour, Condition, Kind, Looks, Place, Size
from tcam.query.matching.candidates import Candidates, is_among, map_distinct
from tcam.query.matching.config import LOOKS
from tcam.query.matching.usual import usual_values
from tcam.query.matching.vectors import products
from tcam.query.matching.words import says
from tcam.text.attributes import COLOURS
from tcam.text.bank import Subject
from tcam.text.english import with_article
from tcam.text.scoring import LOGIT_SCALE

# These colours are easily taken for each other: a silver car is called white, and a brown bear in the sun orange.
NEAR_COLOURS = [
    {"white", "grey"},
    {"black", "grey"},
    {"black", "blue"},
    {"brown", "orange"},
    {"brown", "red"},
    {"orange", "yellow"},
    {"red", "orange"},
    {"red", "pink"},
    {"pink", "purple"},
]
SHADES = {"dark": "black", "light": "white"}  # each with the colour that always has it
NEVER_IN_SHADE = {"dark": ("white", "yellow", "orange", "red", "pink"), "light": ("black", "red", "purple")}
_TOWARD = {"left": (-1, 0), "right": (1, 0), "top": (0, -1), "bottom": (0, 1), "front": (0, 1), "back": (0, -1)}
_PRIOR_LOGITS = {
    "rare": LOOKS.rare_logits,
    "everyday": LOOKS.everyday_logits,
    "choice": LOOKS.choice_logits,
    "setting": LOOKS.setting_logits,
    "usual": LOOKS.usual_logits,
}
_COLOUR_COLUMNS = {"whole": "colour", "upper": "upper_colour", "lower": "lower_colour"}


def pictures_for(condition: Condition) -> list[str]:
    """Returns the texts that the encoder has to embed for one condition. The first shows the condition itself."""
    if isinstance(condition, Kind):
        return [] if condition.category and not condition.family else [with_article(condition.noun)]
    if isinstance(condition, Colour):
        pictures = _colour_pictures(condition)
        return [pictures.pop(condition.name), *pictures.values()]
    if isinstance(condition, Looks):
        return [condition.picture, *condition.rivals]
    if isinstance(condition, Action):
        return [condition.picture, condition.plain]
    return []


def _colour_pictures(colour: Colour) -> dict[str, str]:
    """For people and cars, these are texts of the built-in bank, whose embeddings are at hand."""
    pictures = {}
    for name in SHADES if colour.name in SHADES else COLOURS:
        if colour.part == "upper":
            pictures[name] = f"a person in {with_article(name)} top"
        elif colour.part == "lower":
            pictures[name] = f"a person wearing {name} trousers"
        else:
            pictures[name] = with_article(f"{name} {colour.noun}")
    return pictures


class LooksJudge:
    """Each method returns a probability for each object."""

    def __init__(
        self,
        candidates: Candidates,
        embeddings: Mapping[str, np.ndarray],
        subjects: Mapping[str, Subject],
        is_counted: np.ndarray,
    ) -> None:
        """`is_counted` marks the objects from which to learn what is usual at a camera."""
        self._candidates = candidates
        self._objects = candidates.objects
        self._embeddings = embeddings
        self._subjects = subjects
        self._is_counted = is_counted

    @cached_property
    def leads(self) -> dict[str, np.ndarray]:
        """Each text's logit, less that of the built-in noun that fits the object best."""
        cosines = products(self._objects, np.array(list(self._embeddings.values())))
        margins = np.ascontiguousarray(cosines.T) - self._objects["baseline"].to_numpy()
        return dict(zip(self._embeddings, LOGIT_SCALE * margins, strict=True))

    @cached_property
    def real(self) -> np.ndarray:
        """The probability that each is an object at all."""
        scores = self._candidates.numbers("score")
        if_still = expit(LOOKS.still_logits * (scores - LOOKS.still_even_score))
        if_moving = (1 + LOOKS.half_sure_score) * scores / (scores + LOOKS.half_sure_score)
        return np.where(self._candidates.is_still, if_still, if_moving)

    def kind(self, kind: Kind) -> np.ndarray:
        if kind.category and not kind.family:
            is_named = is_among(self._objects["category"], [kind.category])
            return self._or_described(expit(np.where(is_named, LOOKS.named_logits, LOOKS.other_logits)), kind.noun)
        priors = map_distinct(self._objects["subject"], lambda subject: self._prior_logits(kind, subject))
        priors[is_among(self._objects["label"], [kind.noun])] = LOOKS.named_logits
        picture = with_article(kind.noun)
        leads = self.leads[picture]
        if kind.category:
            unless_named = leads + LOOKS.noun_clarity_share * self._clarities
        else:
            unless_named = self.standing_out(picture, leads)
        is_named = priors == LOOKS.named_logits
        evidence = np.where(is_named, LOOKS.named_lead_share * leads, unless_named)
        probabilities = self._or_described(expit(priors + evidence), kind.noun)

        # A person's word beats the picture, and leaves only the finer words of its family open.
        is_settled = self._objects["is_relabelled"].fill_null(False).to_numpy() & (priors != LOOKS.finer_logits)
        if_settled = expit(np.where(is_named, LOOKS.named_logits, -LOOKS.named_logits))
        return np.where(is_settled, if_settled, probabilities)

    def _prior_logits(self, kind: Kind, subject: str) -> float:
        """Returns the logit that an object which TCAM calls `subject` is of this kind, before its picture is seen."""
        seen = self._subjects.get(subject)
        if subject == kind.noun or (seen and seen.general == kind.noun):
            return LOOKS.named_logits
        if kind.category is None:
            return LOOKS.unknown_noun_logits
        if seen is None:
            return LOOKS.unnamed_logits
        if seen.general == kind.family:
            return LOOKS.finer_logits
        # A detector gives what it has no class for the nearest that it has: a llama is a bird, and a van a truck.
        are_road_vehicles = seen.general in ROAD_VEHICLES and kind.family in ROAD_VEHICLES
        is_guess = seen.category in ("animal", "thing") and kind.category != "person"
        return LOOKS.unnamed_logits if are_road_vehicles or is_guess else LOOKS.other_logits

    def colour(self, colour: Colour) -> np.ndarray:
        """People's and vehicles' stored colours are sure. Those of other objects come from a count of pixels."""
        leads = {name: self.leads[picture] for name, picture in _colour_pictures(colour).items()}
        own = leads.pop(colour.name)
        rivals = [
            lead + LOOKS.near_rival_logits * ({name, colour.name} in NEAR_COLOURS) for name, lead in leads.items()
        ]
        by_picture = expit(own - np.logaddexp.reduce(rivals))
        stored = self._objects[_COLOUR_COLUMNS[colour.part]]
        by_column = map_distinct(stored, lambda name: _colour_agreement(colour.name, name))
        is_sure = is_among(self._objects["category"], ["person", "vehicle"]) & ~self._candidates.is_still
        # Annotation has seen the same picture, so where it has stored no colour, the picture counts for less.
        if_sure = np.where(np.isnan(by_column), by_picture**LOOKS.unsure_colour_power, by_column)
        if_sure = np.where(by_column == LOOKS.near_colour, LOOKS.near_colour_share * by_picture, if_sure)
        if_unsure = np.where(by_column == LOOKS.same_colour, np.sqrt(by_picture), by_picture)
        least = np.where(by_column == LOOKS.other_colour, 0, LOOKS.possible_colour)
        return np.maximum(np.where(is_sure, if_sure, if_unsure), least)

    def looks(self, looks: Looks) -> np.ndarray:
        logits = self.lead_over(looks.picture, looks.rivals)
        if looks.role in ("rare", "everyday"):
            logits = self.standing_out(looks.picture, logits)
        probabilities = np.maximum(expit(logits + _PRIOR_LOGITS[looks.role]), LOOKS.least_probability)
        if looks.carried:
            probabilities[is_among(self._objects["carrying"], [looks.carried])] = LOOKS.same_colour
        return self._or_described(probabilities, looks.words)

    def lead_over(self, picture: str, rivals: tuple[str, ...]) -> np.ndarray:
        return self.leads[picture] - np.logaddexp.reduce([self.leads[rival] for rival in rivals])

    def standing_out(self, picture: str, leads: np.ndarray) -> np.ndarray:
        """More words fit any blurred picture a little better. So a lead counts only beyond what is usual there."""
        usual, _ = usual_values(self._candidates, leads, self._is_counted)
        return leads - LOOKS.camera_share * usual + LOOKS.own_lead_share * self.leads[picture] + self._clarities

    @cached_property
    def _clarities(self) -> np.ndarray:
        """Logits, which are below 0 for an object that is small, or that the encoder saw only in a whole frame."""
        clarities = np.log(np.nan_to_num(self._candidates.sides_px).clip(*LOOKS.sides_px) / LOOKS.clear_side_px)
        return clarities + LOOKS.still_clarity_logits * self._candidates.is_still

    def size(self, size: Size) -> np.ndarray:
        sizes = np.log(self._candidates.numbers("area_share").clip(1e-6)) / 2
        default = float(sizes[self._is_counted].mean()) if self._is_counted.any() else 0.0
        usual, _ = usual_values(self._candidates, sizes, self._is_counted, default)
        return expit(LOOKS.size_logits * (sizes - usual) * (1 if size.is_large else -1) + LOOKS.choice_logits)

    def place(self, place: Place) -> np.ndarray:
        """Goes by the middle between an object's first place and its last."""
        offsets = []
        for axis, side in (("x", "width"), ("y", "height")):
            middles_px = (self._candidates.numbers(f"first_{axis}") + self._candidates.numbers(f"last_{axis}")) / 2
            offsets.append(middles_px / self._candidates.videos[side].to_numpy()[self._candidates.video_rows] - 0.5)
        if place.side == "middle":
            return expit(LOOKS.place_logits * (0.25 - np.hypot(*offsets)))
        return expit(LOOKS.place_logits * (np.column_stack(offsets) @ _TOWARD[place.side]))

    def described(self, words: str) -> np.ndarray:
        return LOOKS.described_probability * says(self._objects["description"], words)

    def _or_described(self, probabilities: np.ndarray, words: str) -> np.ndarray:
        """A sentence leaves much unsaid, so it is no evidence against an object."""
        return np.maximum(probabilities, self.described(words))


def _colour_agreement(wanted: str, stored: str) -> float:
    """Returns NaN where the stored colour does not tell."""
    if not stored:
        return np.nan
    if stored in (wanted, SHADES.get(wanted)):
        return LOOKS.same_colour
    if wanted in SHADES:
        return LOOKS.other_colour if stored in NEVER_IN_SHADE[wanted] else LOOKS.near_colour
    return LOOKS.near_colour if {wanted, stored} in NEAR_COLOURS else LOOKS.other_colour
