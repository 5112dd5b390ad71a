"""A floor under the scoreboard's quick part, with the default settings. Raise it when the figures rise."""

import pytest

from benchmarks.scoreboard.board import SCORERS, score_clips

from support.commands import tcam

pytestmark = [pytest.mark.needs("SigLIP"), pytest.mark.needs("DETR"), pytest.mark.needs("X-CLIP")]

# Each is under what was measured, by what another processor or another encoding of the clips can change.
FLOORS = {
    "tracking": {"HOTA": 42, "IDF1": 50},
    "targets": {"followed": 0.3, "named": 0.25},
    "davis": {"J": 0.58, "subject": 0.66},
    "scenes": {"right": 1.0},
    "actions": {"right": 0.5, "search_map": 0.8},
}


@pytest.mark.parametrize("set_name", FLOORS)
def test_the_quick_clips_score_no_less_than_their_floor(real_data, tmp_path, set_name):
    rows = score_clips(real_data, tmp_path, set_name, "quick", "original", tcam)
    figures = SCORERS[set_name].summarise(rows)
    assert all(figures[name] >= floor for name, floor in FLOORS[set_name].items()), rows.to_string()
