"""The backend against open_clip itself, on real architectures with seeded random weights."""

import numpy as np
import open_clip
import pytest
import torch
from PIL import Image

from tcam.datasets.drawn import film
from tcam.encoders.open_clip import OpenClip
from tcam.errors import TcamError

from labelled import TEXTS, two_cars
from random_weights import clip_weights
from support import DEVICES

WIDE = np.stack([frame.image for frame in film(two_cars(0), 1)])[::23]
SQUARE = np.ascontiguousarray(WIDE[:, :, :270])


@pytest.fixture(scope="module")
def vit(tmp_path_factory):
    return clip_weights(tmp_path_factory.mktemp("vit"))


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
    repository = tmp_path / "models--timm--vit_base_patch32_clip_224.openai"
    for name in ("refs", f"snapshots/{'a' * 40}"):
        (repository / name).mkdir(parents=True)
    (repository / "refs/main").write_text("a" * 40)
    (repository / "snapshots" / ("a" * 40) / vit.name).symlink_to(vit)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    embeddings = OpenClip("ViT-B/32", "openai", "cpu", "float32").encode_images(SQUARE)[0]
    np.testing.assert_allclose(embeddings, own_embeddings("ViT-B-32-quickgelu", vit)[0], atol=1e-5)


def test_a_wrong_model_is_named(vit):
    with pytest.raises(TcamError, match="no model 'ViT-Q'"):
        OpenClip("ViT-Q", str(vit), "cpu").fetch()
    with pytest.raises(TcamError, match="as RN50"):
        OpenClip("RN50", str(vit), "cpu").encode_texts(TEXTS)
