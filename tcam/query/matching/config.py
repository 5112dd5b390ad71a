"""The constants of search. A logit is `LOGIT_SCALE` times a cosine, and 0 is even odds.

A text's lead over another is the difference between their logits for the same picture.
"""

from dataclasses import dataclass

LIKELY = 0.5  # the score above which a hit is more likely there than not


@dataclass(frozen=True)
class LooksConfig:
    """What an object is, and how it looks."""

    prior_objects: int = 10  # a camera with so many objects of a kind has half of the say in what is usual there
    described_probability: float = 0.8  # of a condition whose words are in the object's free sentence
    half_sure_score: float = 0.04  # of an entity that is as likely false as real
    still_even_score: float = 0.33  # the same for a still object, whose score is at most 0.6
    still_logits: float = 14.0  # for each unit of that score

    # A noun's logit is one of these, plus its lead over the built-in noun that fits the object best.
    named_logits: float = 5.5  # TCAM calls the object that
    named_lead_share: float = 0.4  # of the lead, if it does
    finer_logits: float = 0.6  # the noun is a finer word of the object's family
    unnamed_logits: float = 0.5  # the object has no name, or one of a family that is easily taken for the noun's
    unknown_noun_logits: float = -4.8  # the bank lacks the noun, which then has to stand out as a rare thing does
    other_logits: float = -3.0
    noun_clarity_share: float = 0.5  # of the logits that a small object loses, for a noun of the bank

    # Colours. The first three are the probabilities that the stored colour gives.
    same_colour: float = 0.95
    near_colour: float = 0.3
    other_colour: float = 0.02
    possible_colour: float = 0.15  # the least for a colour that the stored one does not rule out
    near_rival_logits: float = -1.0  # a colour that is easily taken for the wanted one is less of a rival
    near_colour_share: float = 0.6  # of what the picture says, if the stored colour is such a one
    unsure_colour_power: float = 3.0  # of the same, if annotation has stored none

    # Other looks. Each role of `Looks` has its logits, which are added to the picture's lead over its rivals.
    least_probability: float = 0.05  # since a crop often fails to show what is there
    rare_logits: float = -5.3
    everyday_logits: float = -2.0
    own_lead_share: float = 0.3  # of a text's lead over the best noun, beside that over its rival
    clear_side_px: float = 60.0  # of an object whose size counts neither for nor against what is seen on it
    sides_px: tuple[float, float] = (13.0, 160.0)  # beyond these, its size makes no more difference
    still_clarity_logits: float = -0.8  # a still object has no crops
    choice_logits: float = 1.5
    setting_logits: float = -0.5
    usual_logits: float = 3.0
    camera_share: float = 0.5  # of the lead that is usual at a camera, which counts as no evidence
    size_logits: float = 2.0  # for an object that is e times as large as usual
    place_logits: float = 12.0  # for each picture's width from the middle


@dataclass(frozen=True)
class ConductConfig:
    """What an object does."""

    half_sure_score: float = 0.06  # of a finding that is as likely false as true
    unsaid_motion: float = 0.05  # the probability of a motion that a finding does not have
    contrary_motion: float = 0.005  # of rest in a finding that moves, and the other way round
    implied_motion: float = 0.8  # of a stop or a turn that only the order of an object's findings shows
    waiting_in_place: float = 0.8  # that an object which moves on the spot is waiting
    parked_waiting: float = 0.4  # that a still object which is no person or animal is waiting
    said_probability: float = 0.9  # the least probability of an action that the finding has
    unsaid_probability: float = 0.45  # the most that the picture of a whole entity gives an action of the bank
    unseen_action_logits: float = -6.0  # for an action that only such a picture can show
    action_gain: float = 0.7  # multiplies the logit of an action's stored probability
    action_logits: float = 0.5  # is added to that, since a hundred rivals make each probability too low
    fluke_s: float = 0.25  # an action that is this brief counts half
    span_share: float = 0.5  # a hit spans the time in which an action has this share of its best probability
    usual_sides_s: float = 2.0  # the speed of an object, where too few others have been seen
    fast_ratio: float = 1.25  # of the usual speed, at which an object is as likely fast as not
    speed_logits: float = 8.0
    bridged_s: float = 1.5  # a gap of this length does not end a stay
    same_place_iou: float = 0.6  # of a still object's boxes in two files
    at_once_s: float = 0.5  # for which objects have to share the picture, so that the pieces of one track do not
    unmet_share: float = 0.2  # of its score, which a hit keeps if its duration or its number is wrong


@dataclass(frozen=True)
class PlaceConfig:
    tick_s: float = 0.5  # between the times at which objects are compared
    moment_s: float = 1.0  # before and after a crossing
    near_sides: float = 1.5  # a side is that of a square as large as the object's box
    worth_reading: float = 0.05  # the probability below which an object's path is not read


@dataclass(frozen=True)
class UnusualConfig:
    even_share: float = 0.04  # of a camera's tracks, which a track has to be as rare as
    cells: int = 8  # along each side of the picture
    cell_share_ratio: float = 3.0  # multiplies the share of tracks that pass a cell
    way_ratio: float = 2.0  # multiplies the number that a heading is compared with
    half_sure_s: float = 0.25  # a track that is this brief counts half
    score_power: float = 0.5  # of a finding's score, since a rare name or action is often a wrong one
    least_probability: float = 0.001
    even_deviations: float = 3.5  # of a speed or a stay from the median, on a scale of logarithms
    least_deviation: float = 0.15
    enough_tracks: int = 8  # with so few others to compare with, a score is halved


@dataclass(frozen=True)
class LikenessConfig:
    stranger_cosine: float = 0.72  # between two objects of one kind, before what is usual is taken out
    even_likeness: float = 0.4  # on a scale from 0 for strangers to 1 for the same picture
    likeness_logits: float = 12.0
    other_family_logits: float = -3.0


@dataclass(frozen=True)
class GroundingConfig:
    possible_probability: float = 0.1  # of an object's kind, colour and motion, below which it cannot be meant
    presence_weight: float = 1.0  # this and the next two are beside a weight of one for the logarithm of its score
    size_weight: float = 0.5
    sentence_weight: float = 0.3
    plural_logits: float = 3.0  # behind the best object, which a plural also means
    piece_logits: float = 5.0  # the same, for another piece of its track
    piece_gap_s: float = 3.0
    same_cosine: float = 0.8
    span_share: float = 0.5  # of its best probability, with which a sentence still holds


@dataclass(frozen=True)
class VerifyingConfig:
    """What an answer multiplies the odds of a condition by."""

    yes_odds: float = 3.0
    no_odds: float = 0.15


LOOKS = LooksConfig()
CONDUCT = ConductConfig()
PLACES = PlaceConfig()
UNUSUAL = UnusualConfig()
LIKENESS = LikenessConfig()
GROUNDING = GroundingConfig()
VERIFYING = VerifyingConfig()
