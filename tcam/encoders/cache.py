"""Embeds sentences, and remembers them in the user's cache: each costs a tenth of a second on a CPU."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np

from tcam.encoders import Encoder
from tcam.io.storage import cache_folder, digest, replace_bytes

PART_SENTENCES = 512  # what an interruption can lose


def embed_texts(
    encoder: Encoder, texts: Sequence[str], advance: Callable[[float], None] = lambda _: None
) -> np.ndarray:
    """(len(texts), D) in half precision."""
    folder = cache_folder() / "texts" / digest(encoder.fetch().encode())
    keys = [digest(text.encode()) for text in texts]
    found = _look_up(folder, set(keys))
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
    advance(len(texts) - len(missing))
    waiting = list(missing)
    for first in range(0, len(waiting), PART_SENTENCES):
        part = waiting[first : first + PART_SENTENCES]
        embeddings = encoder.encode_texts([missing[key] for key in part]).astype(np.float16)
        found |= dict(zip(part, embeddings, strict=True))
        np.savez(buffer := BytesIO(), keys=np.array(part, bytes), embeddings=embeddings)
        with suppress(OSError):  # a read-only home only costs time
            replace_bytes(str(folder / f"{digest(' '.join(part).encode())}.npz"), buffer.getvalue())
        advance(len(part))
    return np.stack([found[key] for key in keys])


def save_embeddings(encoder: Encoder, texts: Sequence[str], uri: str) -> None:
    np.save(buffer := BytesIO(), embed_texts(encoder, texts))
    replace_bytes(uri, buffer.getvalue())


def _look_up(folder: Path, wanted: set[str]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as part:
            rows = {key: row for row, key in enumerate(part["keys"].astype(str).tolist()) if key in wanted}
            if rows:
                found |= dict(zip(rows, part["embeddings"][list(rows.values())], strict=True))
    return found
