"""Which published weights the model hub gives this machine."""

import os
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import pytest
import torch
from huggingface_hub import hf_hub_download, snapshot_download

from tcam.config.settings import Settings
from tcam.io.weights import REVISIONS
from tcam.models import sam2
from tcam.models.detectors import transformers
from tcam.models.encoders import siglip
from tcam.models.video_encoders import xclip


def _snapshot(repository, files):
    """Fetches the pinned revision file by file, since a mirror may list no files."""
    download = partial(hf_hub_download, repository, revision=REVISIONS[repository])
    with suppress(OSError):
        paths = [download(name, local_files_only=True) for name in files]
        return str(Path(paths[0]).parent)
    paths = [download(name) for name in files]
    return str(Path(paths[0]).parent)


def _clip():
    import open_clip  # takes seconds, which most runs need not spend

    return open_clip.download_pretrained(open_clip.get_pretrained_cfg("ViT-B-32", "openai"))


def _smolvlm2():
    repository = Settings().captioner_weights
    patterns = {"allow_patterns": ["*.json", "*.safetensors", "*.txt"], "ignore_patterns": "*/*"}
    download = partial(snapshot_download, repository, revision=REVISIONS[repository], **patterns)
    with suppress(OSError):
        return download(local_files_only=True)
    return download()


# None goes through TCAM's own loading, so that a fault there fails the tests and does not skip them.
DOWNLOADS = {
    "SigLIP": lambda: _snapshot(Settings().encoder_weights, siglip.FILES),
    "SAM 2": lambda: _snapshot(Settings().mask_weights, sam2.FILES),
    "DETR": lambda: _snapshot(Settings().detector_weights, transformers.FILES),
    "X-CLIP": lambda: _snapshot(Settings().video_encoder_weights, xclip.FILES),
    "CLIP": _clip,
    "SmolVLM2": _smolvlm2,
}


@cache
def is_served(model):
    with suppress(OSError):
        return bool(DOWNLOADS[model]())
    return False


def require(model):
    if not is_served(model):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the hub does not give {model}'s weights")


def with_siglip(*values):
    """A case that CLIP is known to fail."""
    return pytest.param(*values, marks=pytest.mark.needs("SigLIP"))


def encoder():
    """For tests that need a real encoder, and hold for either."""
    if is_served("SigLIP"):
        return "siglip"
    assert is_served("CLIP"), "the hub gives neither SigLIP's weights nor CLIP's"
    return "open_clip"


def quick_options():
    """For tests to which a detector would add only time."""
    return [f"--set=encoder={encoder()}", "--set=detector=none"]


def encoder_settings(**more):
    return Settings(**{"encoder": encoder(), "detector": "none"} | more)


DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]

if __name__ == "__main__":
    print("The hub gives:", *filter(is_served, DOWNLOADS), sep="\n  ")
