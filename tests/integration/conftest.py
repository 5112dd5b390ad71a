from copy import deepcopy
from unittest.mock import patch

import pytest

from tcam.io.storage import digest
from tcam.models.encoders.siglip import Siglip
from tcam.models.points.flow import FlowTracker


def remembering(known, owner, name, key_of):
    """Patches a method, so that it keeps its results in `known` and reuses them."""
    compute = getattr(owner, name)

    def remembered(*arguments):
        key = (name, key_of(*arguments))
        if key not in known:
            known[key] = compute(*arguments)
        return deepcopy(known[key])

    return patch.object(owner, name, remembered)


def arithmetic_of(encoder):
    return encoder.weights, encoder.device, encoder._dtype, encoder._in_8_bits


def content_of(images):
    return images.shape, digest(images.tobytes())


def squares_key(encoder, squares):
    return arithmetic_of(encoder), content_of(squares)


def texts_key(encoder, texts):
    return arithmetic_of(encoder), tuple(texts)


def tracks_key(tracker, images):
    return tracker.max_tracks, content_of(images)


@pytest.fixture(scope="session", autouse=True)
def known_results():
    """Many tests index or ground the same clips again, so the models compute each input only once."""
    known = {}
    with (
        remembering(known, Siglip, "_encode_squares", squares_key),
        remembering(known, Siglip, "encode_texts", texts_key),
        remembering(known, FlowTracker, "track", tracks_key),
    ):
        yield known


@pytest.fixture
def computing_afresh(known_results):
    """Hides all earlier results during a test, which would otherwise compare one of them with itself."""
    with patch.dict(known_results, clear=True):
        yield
