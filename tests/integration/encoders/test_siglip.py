import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image

from tcam.config.settings import Settings
from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.grounding.scorer import Sentences, as_tensor
from tcam.models.encoders.siglip import Siglip
from tcam.paper.discovery import short_list

from support.commands import tcam_json
from support.served import DEVICES, DOWNLOADS


@pytest.mark.needs("SigLIP")
@torch.inference_mode()
def test_the_towers_give_what_transformers_does():
    [frame] = film([Sprite(car(), lambda t: (240, 210))], 1 / FPS)
    square = np.array(Image.fromarray(frame.image).resize((224, 224)))
    texts = ["A dog's  red, RED ball!", "café 猫 ✅ 3.5", "...", "a very long story " * 30]
    ours, folder = Siglip(Settings().encoder_weights, "cpu", "float32"), DOWNLOADS["SigLIP"]()
    options = {"padding": "max_length", "max_length": 64, "truncation": True, "return_tensors": "pt"}
    ids = transformers.SiglipTokenizer.from_pretrained(folder)(texts, **options)["input_ids"]
    theirs = transformers.SiglipModel.from_pretrained(folder)(
        ids, torch.tensor(square).permute(2, 0, 1)[None] / 127.5 - 1
    )
    embeddings, tokens = ours.encode_images([square])
    np.testing.assert_allclose(embeddings, theirs.image_embeds, atol=1e-5)
    np.testing.assert_allclose(tokens.reshape(1, 196, -1), theirs.vision_model_output.last_hidden_state, atol=2e-3)
    np.testing.assert_allclose(ours.encode_texts(texts), theirs.text_embeds, atol=1e-5)


@pytest.mark.needs("SigLIP")
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("has_16_bits", "likeness"), [(True, 0.999), (False, 0.99)])
def test_siglip_in_16_or_8_bits_and_in_a_mixed_batch_agrees_with_32(device, has_16_bits, likeness, monkeypatch):
    [frame] = film([Sprite(car(), lambda t: (240, 210))], 1 / FPS)
    pictures, exact = [frame.image, frame.image[150:, 150:330]], Siglip(Settings().encoder_weights, "cpu", "float32")
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: has_16_bits)
    embeddings, tokens = (fast := Siglip(Settings().encoder_weights, device)).encode_images(pictures)
    for picture, embedding, own in zip(pictures, embeddings, tokens, strict=True):
        [expected], _ = exact.encode_images([picture])
        assert embedding @ expected > likeness
        assert fast.pool(own, np.ones((1, 14, 14)))[0] @ expected > likeness


@pytest.mark.needs("SigLIP")
def test_the_command_stores_real_embeddings_that_tell_a_paraphrase(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    texts = ["a boat sailing", "a dog running left", "a dog running right", "a tree", "the dog runs to the left"]
    texts += ["the elephant bathing", "the harbour at night", "the red car", "two birds", "waves"]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    assert texts == sorted(texts)
    result = tcam_json("bank", "a.txt", "bank.parquet")
    assert (result["sentences"], result["encoder"]) == (10, Settings().encoder_name)
    embeddings = as_tensor(np.stack(pd.read_parquet("bank.parquet").embedding), "cpu")
    kept = short_list(np.array([0.1, 0.9, 0.7, 0.2, 0.8, *[0] * 5]), Sentences(texts, embeddings, embeddings), 4)
    assert kept.tolist() == [1, 2, 3, 0]
