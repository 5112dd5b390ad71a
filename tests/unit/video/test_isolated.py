"""The decoder's own process."""

from contextlib import closing
from unittest.mock import patch

import pytest

from tcam.config.settings import Settings
from tcam.errors import BadVideoError, UnreadableError
from tcam.video.clips import plan_segments
from tcam.video.isolated import DecoderProcess

from support import numbered
from support.mishaps import crash, fail_once, hang, iter_of, lose_storage, wait_for_storage


@pytest.fixture(scope="module")
def decoder():
    with patch("tcam.video.isolated.PAUSES_S", [0]), closing(DecoderProcess()) as decoder:
        yield decoder


@pytest.mark.parametrize(
    ("produce", "error", "reason"),
    [(crash, BadVideoError, "crashed"), (hang, BadVideoError, "hung"), (lose_storage, UnreadableError, "storage")],
)
def test_a_decoder_that_fails_says_why_and_spares_the_next_file(decoder, tmp_path, produce, error, reason):
    assert list(decoder.stream(60, iter_of, 1, 2)) == [1, 2]
    items = decoder.stream(2, produce)
    assert next(items) == "first"
    with pytest.raises(error, match=reason):
        next(items)
    path = numbered.write(tmp_path / "v.mp4", [numbered.picture(0)] * 3)
    [segment] = plan_segments(decoder.probe(str(path), Settings()), 60)
    assert [clip.stop_frame for clip in decoder.clips(segment, Settings())] == [3]


@pytest.mark.parametrize("how", [crash, lose_storage])
def test_one_mishap_is_not_held_against_the_file(decoder, tmp_path, how):
    assert list(decoder.stream(60, fail_once, tmp_path / "mark", how)) == [1, 2]


def test_a_decoder_that_waits_for_the_storage_has_not_hung(decoder):
    assert list(decoder.stream(1.5, wait_for_storage)) == ["read"]


def test_a_stream_that_is_dropped_leaves_nothing_for_the_next(decoder):
    items = decoder.stream(60, iter_of, 1, 2, 3)
    assert next(items) == 1
    items.close()
    assert list(decoder.stream(60, iter_of, 4, 5)) == [4, 5]
