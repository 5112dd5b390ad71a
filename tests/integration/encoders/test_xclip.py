import numpy as np
import pytest
import torch
import torch.nn.functional as F
import transformers
from PIL import Image

from tcam.config.settings import Settings
from tcam.datasets.drawn import Sprite, car, film
from tcam.errors import TcamError
from tcam.models.video_encoders.xclip import XClip

from support.served import DEVICES, DOWNLOADS

pytestmark = pytest.mark.needs("X-CLIP")

TEXTS = ["a red car driving", "a person playing the guitar", "cooking"]


@pytest.fixture(scope="module")
def frames():
    shot = film([Sprite(car(), lambda time_s: (200 + 80 * time_s, 200))], 1)
    return [np.array(Image.fromarray(frame.image[100:, 140:340]).resize((224, 224))) for frame in shot][::3]


@pytest.fixture(scope="module")
def exact(frames):
    return XClip(Settings().video_encoder_weights, "cpu", "float32").cosines(frames, TEXTS)


@torch.inference_mode()
def test_texts_that_are_embedded_once_give_what_transformers_does(frames, exact):
    folder = DOWNLOADS["X-CLIP"]()
    pixels = (np.array(frames) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    tokens = transformers.AutoTokenizer.from_pretrained(folder)(TEXTS, padding=True, return_tensors="pt")
    model = transformers.XCLIPModel.from_pretrained(folder)
    theirs = model(**tokens, pixel_values=torch.tensor(pixels).float().permute(0, 3, 1, 2)[None])
    np.testing.assert_allclose(exact, F.cosine_similarity(theirs.text_embeds[0], theirs.video_embeds), atol=1e-4)
    assert exact.argmax() == 0


@pytest.mark.parametrize("device", DEVICES)
def test_the_quick_arithmetic_agrees_and_any_number_of_frames_will_do(frames, exact, device):
    encoder = XClip(Settings().video_encoder_weights, device)
    np.testing.assert_allclose(encoder.cosines(frames, TEXTS), exact, atol=0.01)
    assert encoder.cosines(frames[:2], TEXTS).argmax() == 0


def test_another_kind_of_model_is_refused_by_name(tmp_path):
    for name in ("model.safetensors", "preprocessor_config.json", "tokenizer.json", "tokenizer_config.json"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(TcamError, match="is not an X-CLIP model"):
        XClip(str(tmp_path), "cpu").fetch()
