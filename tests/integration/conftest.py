from unittest.mock import patch

import pytest

from tcam.encoders.siglip import Siglip
from tcam.io.storage import digest


@pytest.fixture(scope="session", autouse=True)
def each_picture_is_encoded_once():
    """Many tests annotate or ground the same clips again. The system tests show that the encoder repeats itself."""
    encode, known = Siglip._encode_squares, {}

    def remembered(encoder, squares):
        key = encoder.weights, encoder.device, encoder._dtype, encoder._in_8_bits, digest(squares.tobytes())
        if key not in known:
            known[key] = encode(encoder, squares)
        return known[key]

    with patch.object(Siglip, "_encode_squares", remembered):
        yield
