import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tcam.text.scoring import FACTORED_SCORER, FLAT_SCORER, TextScorer, stance_of

SCORERS = [FACTORED_SCORER, FLAT_SCORER]
CHANCES = st.floats(0, 1)


@given(st.sampled_from(SCORERS), st.tuples(CHANCES, CHANCES, CHANCES), st.integers(0, 2), CHANCES)
def test_a_score_is_a_probability_that_weaker_evidence_never_raises(scorer, evidence, which, factor):
    weaker = [value * factor if place == which else value for place, value in enumerate(evidence)]
    assert 0 <= scorer.score(*weaker) <= scorer.score(*evidence) + 1e-12 <= 1 + 1e-12


def test_an_uncalibrated_score_is_the_product():
    scorer = TextScorer(lenience_logits=1)
    assert scorer.score(scorer.appearance(4, 5), 0.4, 0.5) == pytest.approx(0.1)


def test_motion_counts_only_where_the_text_speaks_of_it():
    stances = np.array(list(map(stance_of, ["a dog running", "a dog", "a parked car"])))
    assert FLAT_SCORER.motion(stances, 0.8, 0.5).tolist() == [0.8, 1, 0.5]
    assert FLAT_SCORER.motion(stances, 0, 0).tolist() == [0.01, 1, 0.01]
