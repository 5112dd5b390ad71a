"""The backend against open_clip itself, with seeded random weights, and with OpenAI's where the hub gives them."""

from functools import cache

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

import tcam
from tcam.datasets.drawn import film
from tcam.errors import TcamError
from tcam.io.weights import REVISIONS
from tcam.models.encoders.open_clip import OpenClip

from support.labelled import TEXTS, two_cars
from support.random_weights import clip_weights
from support.served import DEVICES

WIDE = np.stack([frame.image for frame in film(two_cars(0), 1)])[::23]
SQUARE = np.ascontiguousarray(WIDE[:, :, :270])


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return clip_weights(tmp_path_factory.mktemp("vit"))


@cache
def own_embeddings(name, file):
    model, _, preprocess = open_clip.create_model_and_transforms(name, str(file))
    with torch.no_grad():
        pixels = torch.stack([preprocess(Image.fromarray(image)) for image in SQUARE])
        images = model.eval().encode_image(pixels, normalize=True)
        return images.numpy(), model.encode_text(open_clip.get_tokenizer(name)(TEXTS), normalize=True).numpy()


@pytest.mark.parametrize("name", ["ViT-B-32", "RN50", "convnext_tiny"])
def test_embeddings_are_open_clips_own_and_every_region_has_one(name, vit, tmp_path):
    file = vit if name == "ViT-B-32" else clip_weights(tmp_path, name)
    encoder, (images, texts) = OpenClip(name, str(file), "cpu", "float32"), own_embeddings(name, file)
    embeddings, tokens = encoder.encode_images(SQUARE)
    np.testing.assert_allclose(embeddings, images, atol=1e-5)
    np.testing.assert_allclose(encoder.encode_texts(TEXTS), texts, atol=1e-5)
    assert tokens.shape == (2, 7, 7, texts.shape[1])
    np.testing.assert_allclose(
        encoder.pool(tokens[0], np.eye(49).reshape(49, 7, 7)), tokens[0].reshape(49, -1), atol=1e-5
    )


@pytest.mark.parametrize("device", DEVICES)
def test_16_bits_agree_with_32(vit, device):
    encoder, (images, texts) = OpenClip("ViT-B-32", str(vit), device), own_embeddings("ViT-B-32", vit)
    assert (encoder.encode_images(SQUARE)[0] * images).sum(axis=1).min() > 0.999
    assert (encoder.encode_texts(TEXTS) * texts).sum(axis=1).min() > 0.999


def test_the_patches_reach_the_edges_of_a_wide_picture(vit):
    changed = WIDE[0].copy()
    changed[:38, -68:] = 255, 0, 255
    tokens = OpenClip("ViT-B-32", str(vit), "cpu").encode_images(np.stack([WIDE[0], changed]))[1]
    assert np.unravel_index(np.linalg.norm(tokens[0] - tokens[1], axis=-1).argmax(), (7, 7)) == (0, 6)


def test_the_openai_tag_comes_from_the_hubs_cache_and_gets_its_own_activation(vit, tmp_path, monkeypatch):
    revision = REVISIONS["timm/vit_base_patch32_clip_224.openai"]
    (snapshot := tmp_path / "models--timm--vit_base_patch32_clip_224.openai/snapshots" / revision).mkdir(parents=True)
    (snapshot / vit.name).symlink_to(vit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    embeddings = OpenClip("ViT-B/32", "openai", "cpu", "float32").encode_images(SQUARE)[0]
    np.testing.assert_allclose(embeddings, own_embeddings("ViT-B-32-quickgelu", vit)[0], atol=1e-5)


def test_a_patch_is_read_as_the_model_would_with_all_others_hidden_from_its_class_token(vit):
    model, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32", str(vit))
    sees = torch.ones(50, 50, dtype=torch.bool)
    sees[0], sees[0, 1 + 2 * 7 + 5] = False, True
    bias = torch.zeros(50, 50).masked_fill(~sees, -torch.inf)
    with torch.no_grad():
        tokens = model.eval().visual._embeds(preprocess(Image.fromarray(SQUARE[0]))[None])
        read = tokens
        for number, block in enumerate(model.visual.transformer.resblocks):
            read = block(torch.cat([read[:, :1], tokens[:, 1:]], 1), attn_mask=bias if number >= 8 else None)
            tokens = block(tokens)
        expected = torch.nn.functional.normalize(model.visual._pool(read)[0] @ model.visual.proj)[0]
    patches = OpenClip("ViT-B-32", str(vit), "cpu", "float32").encode_images(SQUARE[:1])[1]
    np.testing.assert_allclose(patches[0, 2, 5], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("clip", "subject", "direction"), [("cows", "cow", "right"), ("drift-straight", "car", "left")]
)
@pytest.mark.needs("CLIP")
def test_the_published_weights_name_real_movers(real_data, clip, subject, direction):
    settings = {"encoder": "open_clip", "detector": "none"}  # or the names would be the detector's
    found = tcam.describe(real_data / f"davis/videos/{clip}.mp4", settings=settings).expressions
    best = found.dropna(subset="direction").sort_values("score").iloc[-1]
    assert (best.subject, best.direction) == (subject, direction)


def test_a_wrong_model_is_named(vit):
    with pytest.raises(TcamError, match="no model 'ViT-Q'"):
        OpenClip("ViT-Q", str(vit), "cpu").fetch()
    with pytest.raises(TcamError, match="as RN50"):
        OpenClip("RN50", str(vit), "cpu").encode_texts(TEXTS)
