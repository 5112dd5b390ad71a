"""Embeds sentences, and remembers them in the user's cache: each costs a tenth of a second on a CPU.

Those of the built-in bank ship with TCAM for the presets' encoders, so that a first run does not wait for them.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path

import numpy as np

from tcam.io.storage import cache_folder, digest, replace_bytes
from tcam.models.encoders import Encoder

PART_SENTENCES = 512  # what an interruption can lose
SHIPPED = Path(__file__).parents[2] / "assets"


def embed_texts(
    encoder: Encoder, texts: Sequence[str], advance: Callable[[float], None] = lambda _: None
) -> np.ndarray:
    """Returns embeddings (len(texts), D) in half precision, and computes only those that are not cached."""
    keys = [digest(text.encode()) for text in texts]
    found = _look_up(encoder, set(keys))
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
    advance(len(texts) - len(missing))
    waiting = list(missing)
    for first in range(0, len(waiting), PART_SENTENCES):
        part = waiting[first : first + PART_SENTENCES]
        embeddings = encoder.encode_texts([missing[key] for key in part]).astype(np.float16)
        found |= dict(zip(part, embeddings, strict=True))
        part_name = digest(" ".join(part).encode())
        with suppress(OSError):  # a read-only home only costs time
            _save_part(_folder(encoder) / f"{part_name}.npz", part, embeddings)
        advance(len(part))
    return np.stack([found[key] for key in keys])


def known_embeddings(encoder: Encoder, texts: Sequence[str]) -> np.ndarray:
    """Returns embeddings for a question. It takes the shipped ones, and keeps nothing of what a user has asked."""
    keys = [digest(text.encode()) for text in texts]
    found = _read_parts(SHIPPED.glob(f"texts-{encoder.revision}.npz"), set(keys))
    missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in found}
    if missing:
        found.update(zip(missing, encoder.encode_texts(list(missing.values())), strict=True))
    return np.array([found[key] for key in keys], np.float32)


def save_embeddings(encoder: Encoder, texts: Sequence[str], uri: str) -> None:
    buffer = BytesIO()
    np.save(buffer, embed_texts(encoder, texts))
    replace_bytes(uri, buffer.getvalue())


def are_known(encoder: Encoder, texts: Sequence[str]) -> bool:
    keys = {digest(text.encode()) for text in texts}
    return len(_look_up(encoder, keys)) == len(keys)


def ship(encoder: Encoder, texts: Sequence[str]) -> None:
    """Writes the texts' embeddings into TCAM's own assets."""
    keys = [digest(text.encode()) for text in texts]
    embeddings = encoder.encode_texts(texts).astype(np.float16)
    _save_part(SHIPPED / f"texts-{encoder.revision}.npz", keys, embeddings)


def _folder(encoder: Encoder) -> Path:
    return cache_folder() / "texts" / digest(encoder.fetch().encode())


def _save_part(path: Path, keys: list[str], embeddings: np.ndarray) -> None:
    buffer = BytesIO()
    np.savez(buffer, keys=np.array(keys, bytes), embeddings=embeddings)
    replace_bytes(str(path), buffer.getvalue())


def _look_up(encoder: Encoder, wanted: set[str]) -> dict[str, np.ndarray]:
    cached = sorted(_folder(encoder).glob("*.npz"))
    return _read_parts([*cached, *SHIPPED.glob(f"texts-{encoder.revision}.npz")], wanted)


def _read_parts(paths: Iterable[Path], wanted: set[str]) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    for path in paths:
        with np.load(path) as part:
            keys = part["keys"].astype(str).tolist()
            rows = {key: row for row, key in enumerate(keys) if key in wanted}
            if rows:
                embeddings = part["embeddings"][list(rows.values())]
                found.update(zip(rows, embeddings, strict=True))
    return found
