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
IMAGES_AT_ONCE = TEXTS_AT_ONCE = 64
READING_SHARE = 1 / 3  # of the blocks. Read by the last alone, a mover gets a wrong name nearly twice as often


class _NoRandomWeights(TorchFunctionMode):
    """Drawing them takes most of the time of loading a model, and the file replaces them all."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function in (nn.init.normal_, nn.init.uniform_, nn.init.kaiming_uniform_):
            return options["tensor"]
        return function(*arguments, **options or {})


class OpenClip:
    def __init__(self, model: str, weights: str, device: str, precision: str = "auto") -> None:
        self.model, self.weights, self.device = model.replace("/", "-"), weights, device
        self._dtype = fast_type(device, precision)
        self._images, self._texts = Batching(IMAGES_AT_ONCE), Batching(TEXTS_AT_ONCE)

    @property
    def revision(self) -> str | None:
        return f"{self.model}-{name}" if (name := self._file.parent.name) in REVISIONS.values() else None

    def fetch(self) -> str:
        return f"{self.model} {version_of(self._file)}"

    @cached_property
    def _published(self) -> dict[str, Any]:
        """What open_clip knows of the pretrained tag; empty where the weights are a file."""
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
        import open_clip

        file, published = str(self._file), self._published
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
        resize, *_ = self._network[1].transforms
        squares = np.array([resize(Image.fromarray(image)) for image in images])
        embeddings, patches = map(np.concatenate, zip(*self._images.map(self._encode_squares, squares), strict=True))
        return embeddings, patches

    @torch.inference_mode()
    def _encode_squares(self, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        visual, (*_, normalise) = self._network[0].visual, self._network[1].transforms
        pixels = normalise(to_device(squares, self.device).permute(0, 3, 1, 2) / 255)
        read = _timm if hasattr(visual, "trunk") else _resnet if hasattr(visual, "attnpool") else _vision_transformer
        with autocast(self.device, self._dtype):
            embeddings, patches = (F.normalize(each.float(), dim=-1).cpu().numpy() for each in read(visual, pixels))
        return embeddings, patches

    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        import open_clip

        return np.concatenate(list(self._texts.map(self._encode_ids, open_clip.get_tokenizer(self.model)(list(texts)))))

    @torch.inference_mode()
    def _encode_ids(self, ids: Tensor) -> np.ndarray:
        with autocast(self.device, self._dtype):
            return F.normalize(self._network[0].encode_text(ids.to(self.device)).float(), dim=-1).cpu().numpy()

    def pool(self, tokens: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = np.tensordot(weights.astype(np.float32), tokens, 2)
        return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)


# Each gives embeddings (B, D) and patches (B, rows, columns, D). A patch gets the embedding that the picture would
# have if the model's last attention, or its class token in the last blocks, looked at that patch alone.


def _vision_transformer(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    blocks, by_class_token = visual.transformer.resblocks, visual.attn_pool is None and visual.pool_type == "tok"
    first = len(blocks) - math.ceil(READING_SHARE * len(blocks))
    inputs = list(range(first - 1, len(blocks) - 1)) if by_class_token else [-1]
    output = visual.forward_intermediates(pixels, indices=inputs, output_extra_tokens=True)
    grids = [each.permute(0, 2, 3, 1) for each in output["image_intermediates"]]
    read = grids[0]
    if by_class_token:
        read = output["image_intermediates_prefix"][0][:, None]
        for block, grid in zip(blocks[first:], grids, strict=True):
            read = read + block.ls_1(block.attn(block.ln_1(grid.flatten(0, 2)[:, None]))).view_as(grid)
            read = read + block.ls_2(block.mlp(block.ln_2(read)))
    pooled, _ = visual._pool(read.flatten(0, 2)[:, None].expand(-1, 2, -1))  # once in the class token's place
    patches = pooled if visual.proj is None else pooled @ visual.proj
    return output["image_features"], patches.unflatten(0, read.shape[:3])


def _resnet(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    output = visual.forward_intermediates(pixels, indices=1)
    grid = output["image_intermediates"][0].permute(0, 2, 3, 1)
    return output["image_features"], visual.attnpool.c_proj(visual.attnpool.v_proj(grid))


def _timm(visual: Any, pixels: Tensor) -> tuple[Tensor, Tensor]:
    trunk = visual.trunk
    features = trunk.forward_features(pixels)
    if features.ndim == 3:
        prefix = getattr(trunk, "num_prefix_tokens", 0)
        grid = features[:, prefix:].unflatten(1, (round((features.shape[1] - prefix) ** 0.5), -1))
        alone = grid.flatten(0, 2)[:, None].expand(-1, prefix + 1, -1)
    elif getattr(trunk, "output_fmt", "NCHW") == "NHWC":
        grid, alone = features, features.flatten(0, 2)[:, None, None]
    else:
        grid = features.permute(0, 2, 3, 1)
        alone = grid.flatten(0, 2)[..., None, None]
    embeddings, patches = (visual.head(trunk.forward_head(each)) for each in (features, alone))
    return embeddings, patches.unflatten(0, grid.shape[:3])
