from copy import deepcopy
from unittest.mock import patch

import pytest

from tcam.io.storage import digest
from tcam.models.encoders.siglip import Siglip
from tcam.models.points.flow import FlowTracker


def remembering(owner, name, key_of):
    compute, known = getattr(owner, name), {}

    def remembered(*arguments):
        if (key := key_of(*arguments)) not in known:
            known[key] = compute(*arguments)
        return deepcopy(known[key])

    return patch.object(owner, name, remembered)


def arithmetic_of(encoder):
    return encoder.weights, encoder.device, encoder._dtype, encoder._in_8_bits


def content_of(images):
    return images.shape, digest(images.tobytes())


@pytest.fixture(scope="session", autouse=True)
def each_input_is_computed_once():
    """Many tests index or ground the same clips again. The system tests show that these models repeat themselves."""
    with (
        remembering(Siglip, "_encode_squares", lambda encoder, squares: (arithmetic_of(encoder), content_of(squares))),
        remembering(Siglip, "encode_texts", lambda encoder, texts: (arithmetic_of(encoder), tuple(texts))),
        remembering(FlowTracker, "track", lambda tracker, images: (tracker.max_tracks, content_of(images))),
    ):
        yield
