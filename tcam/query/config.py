"""The thresholds of search. A logit is `LOGIT_SCALE` times a cosine, and 0 is even odds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchConfig:
    """A text's lead over another is the difference between their logits for the same picture."""

    # One of these five is added to the subject's lead over the built-in noun that fits the object best.
    named_logits: float = 3.5  # TCAM calls the object what the search does
    finer_logits: float = 1.0  # the search has a finer word of the object's family
    unknown_noun_logits: float = 0.5  # the bank lacks the word, or the object has no name
    other_family_logits: float = -1.0
    other_category_logits: float = -3.0
    named_picture_share: float = 0.1  # scales that lead if the names agree, so that it only orders such objects

    # Details of an object's looks.
    detail_logits: float = -0.3  # added to a detail's lead over the bare subject
    choice_logits: float = 1.5  # added to a choice's lead over all of its alternatives
    whole_logits: float = 4.5  # added to the whole sentence's lead over the best built-in noun

    # Actions.
    unseen_action_logits: float = -3.0  # for an action that only the picture of a whole entity can show
    said_probability: float = 0.7  # the least probability of an action that the caption has
    unsaid_probability: float = 0.45  # the most that such a picture gives an action which the caption could have had
    action_gain: float = 0.7  # multiplies the logit of an action's stored probability
    action_logits: float = 1.0  # is added to that, since a hundred rivals make each probability too low
    fluke_s: float = 0.25  # an action that is this brief counts half
    span_share: float = 0.5  # a hit spans the time in which an action has this share of its best probability

    described_probability: float = 0.8  # of an object whose free sentence has all the words of the search

    confidence_power: float = 0.2  # the exponent of a finding's own score

    # Search by example.
    even_cosine: float = 0.85  # the cosine with the example at which an object is as likely alike as not
    cosine_logits: float = 30.0  # logits for each unit of that cosine
    other_label_odds: float = 0.1  # multiplies the odds of an object of another family


SEARCH = SearchConfig()
