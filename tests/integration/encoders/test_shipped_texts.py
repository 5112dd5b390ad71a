import numpy as np
import pytest

from tcam.config.settings import Settings
from tcam.models.encoders import ENCODERS
from tcam.models.encoders.cache import are_known, embed_texts
from tcam.stages.shipped_texts import built_in_texts

from support.served import with_siglip


@pytest.mark.parametrize("name", [with_siglip("siglip"), pytest.param("open_clip", marks=pytest.mark.needs("CLIP"))])
def test_the_shipped_embeddings_cover_the_built_in_bank_and_are_the_encoders(name, tmp_path, monkeypatch):
    encoder, texts = ENCODERS[name](Settings(encoder=name, precision="float32"), "cpu"), built_in_texts()
    expected = encoder.encode_texts(texts[::100])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert are_known(encoder, texts), "run `make embeddings`"
    np.testing.assert_allclose(embed_texts(encoder, texts[::100]), expected, atol=1e-3)
