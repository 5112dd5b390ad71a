"""CLIP and its relatives, through open_clip. Patch tokens are stored in the space of the texts."""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from tcam.devices import Batching, autocast, fast_type, speed_up_linears, to_device
from tcam.errors import TcamError, UsageError
from tcam.io.weights import REVISIONS, find_weights_file, version_of
from tcam.types import Images

HUB_FILE = "open_clip_model.safetensors"
IMAGES_AT_ONCE = 64
TEXTS_AT_ONCE = 64
READING_SHARE = 1 / 3  # of the blocks. Read by the last alone, a mover gets a wrong name nearly twice as often


class _NoRandomWeights(TorchFunctionMode):
    """Skips random initialisation, which takes most of a model's loading time and is overwritten anyway."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function in (nn.init.normal_, nn.init.uniform_, nn.init.kaiming_uniform_):
            return options["tensor"]
        return function(*arguments, **(options or {}))


class OpenClip:
    def __init__(self, model: str, weights: str, device: str, precision: str = "auto") -> None:
        self.model = model.replace("/", "-")
        self.weights = weights
        self.device = device
        self._dtype = fast_type(device, precision)
        self._images = Batching(IMAGES_AT_ONCE)
        self._texts = Batching(TEXTS_AT_ONCE)

    @property
    def revision(self) -> str | None:
        name = self._file.parent.name
        return f"{self.model}-{name}" if name in REVISIONS.values() else None

    def fetch(self) -> str:
        return f"{self.model} {version_of(self._file)}"

    @cached_property
    def _published(self) -> dict[str, Any]:
        """The configuration of open_clip's pretrained tag. It is empty if the weights are a file."""
        import open_clip  # slow, and pooling needs none of it

        if self.model not in open_clip.list_models():
            raise UsageError(f"open_clip has no model {self.model!r}. `open_clip.list_models()` names them.")
        return open_clip.get_pretrained_cfg(self.model, self.weights)

    @cached_property
    def _file(self) -> Path:
        import open_clip

        repository = self._published.get("hf_hub", "").rpartition("/")[0] or self.weights
        tags = ", ".join(open_clip.list_pretrained_tags_by_model(self.model))
        remedy = (
            f"Its tags are: {tags}. Check the connection to huggingface.co, or download {HUB_FILE} and pass "
            "--set encoder_weights=FILE. "
            "A file of OpenAI's weights also needs an encoder_model that ends in -quickgelu."
        )
        try:
            return find_weights_file(repository, HUB_FILE, f"the weights {self.weights!r} for {self.model}", remedy)
        except TcamError:
            if self._published:
                with suppress(Exception):  # some tags keep their weights under another name
                    return Path(open_clip.pretrained.download_pretrained(self._published))
            raise

    @cached_property
    def _network(self) -> tuple[Any, Any]:
        """The model and its preprocessing."""
        import open_clip

        file = str(self._file)
        published = self._published
        try:
            with _NoRandomWeights():
                network, _, preprocess = open_clip.create_model_and_transforms(
                    self.model,
                    file,
                    device=self.device,
                    force_quick_gelu=published.get("quick_gelu", False),  # open_clip would only warn of the mismatch
                    image_mean=published.get("mean"),
                    image_std=published.get("std"),
                    image_interpolation=published.get("interpolation"),
                    image_resize_mode="squash",  # the usual crop would leave the outer tracks without a patch
                )
        except Exception as error:  # torch raises half a dozen kinds for a wrong file
            raise TcamError(f"Cannot load {file} as {self.model}: {str(error).splitlines()[0]}") from error
        speed_up_linears(network, self.device, self._dtype)
        return network.eval(), preprocess

    def encode_images(self, images: Images) -> tuple[np.ndarray, np.ndarray]:
        _, preprocess = self._network
        resize = preprocess.transforms[0]
        squares = np.array([resize(Image.fromarray(image)) for image in images])
        batches = self._images.map(self._encode_squares, squares)
        embeddings, patches = zip(*batches, strict=True)
        return np.concatenate(embeddings), np.concatenate(patches)

    @torch.inference_mode()
    def _encode_squares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        network, preprocess = self._network
        normalise = preprocess.transforms[-1]
        pixels = normalise(to_device(squares, self.device).permute(0, 3, 1, 2) / 255)
        with autocast(self.device, self._dtype):
            embeddings, patches = _embed_with_patches(network.visual, pixels)
            return _unit(embeddings), _unit(patches)

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        import open_clip

        tokenizer = open_clip.get_tokenizer(self.model)
        batches = self._texts.map(self._encode_ids, tokenizer(list(texts)))
        return np.concatenate(list(batches))

    @torch.inference_mode()
    def _encode_ids(self, ids: Tensor) -> np.ndarray:
        with autocast(self.device, self._dtype):
            network, _ = self._network
            return _unit(network.encode_text(ids.to(self.device)))

    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = np.tensordot(weights.astype(np.float32), tokens, 2)
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


def _unit(embeddings: Tensor) -> np.ndarray:
    return F.normalize(embeddings.float(), dim=-1).cpu().numpy()


def _embed_with_patches(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """Returns embeddings (B, D) and patches (B, rows, columns, D), for any of open_clip's image towers.

    A patch gets the embedding that the picture would have if the model's last attention, or its class token in the
    last blocks, looked at that patch alone.
    """
    if hasattr(visual, "trunk"):
        return _timm(visual, pixels)
    if hasattr(visual, "attnpool"):
        return _resnet(visual, pixels)
    return _vision_transformer(visual, pixels)


def _vision_transformer(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    blocks = visual.transformer.resblocks
    by_class_token = visual.attn_pool is None and visual.pool_type == "tok"
    first = len(blocks) - math.ceil(READING_SHARE * len(blocks))
    # A block's input is the output of the block before it.
    indices = list(range(first - 1, len(blocks) - 1)) if by_class_token else [-1]
    output = visual.forward_intermediates(pixels, indices=indices, output_extra_tokens=True)
    grids = [grid.permute(0, 2, 3, 1) for grid in output["image_intermediates"]]
    if by_class_token:
        tokens = output["image_intermediates_prefix"][0][:, None]
        for block, grid in zip(blocks[first:], grids, strict=True):
            single_patches = grid.flatten(0, 2)[:, None]
            attended = block.attn(block.ln_1(single_patches))
            tokens = tokens + block.ls_1(attended).view_as(grid)
            tokens = tokens + block.ls_2(block.mlp(block.ln_2(tokens)))
    else:
        tokens = grids[0]
    # Each token goes in twice: in the class token's place, and as the only patch.
    pooled, _ = visual._pool(tokens.flatten(0, 2)[:, None].expand(-1, 2, -1))
    patches = pooled if visual.proj is None else pooled @ visual.proj
    return output["image_features"], patches.unflatten(0, tokens.shape[:3])


def _resnet(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    output = visual.forward_intermediates(pixels, indices=1)
    grid = output["image_intermediates"][0].permute(0, 2, 3, 1)
    return output["image_features"], visual.attnpool.c_proj(visual.attnpool.v_proj(grid))


def _timm(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    trunk = visual.trunk
    features = trunk.forward_features(pixels)
    if features.ndim == 3:
        prefix = getattr(trunk, "num_prefix_tokens", 0)
        rows = round((features.shape[1] - prefix) ** 0.5)
        grid = features[:, prefix:].unflatten(1, (rows, -1))
        alone = grid.flatten(0, 2)[:, None].expand(-1, prefix + 1, -1)
    elif getattr(trunk, "output_fmt", "NCHW") == "NHWC":
        grid = features
        alone = grid.flatten(0, 2)[:, None, None]
    else:
        grid = features.permute(0, 2, 3, 1)
        alone = grid.flatten(0, 2)[..., None, None]
    embeddings = visual.head(trunk.forward_head(features))
    patches = visual.head(trunk.forward_head(alone))
    return embeddings, patches.unflatten(0, grid.shape[:3])
