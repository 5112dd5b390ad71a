"""Multiplies the stored vectors of a table with a few embeddings."""

import numpy as np
import pyarrow as pa

ROWS_AT_ONCE = 256  # as floats, these stay in the cache


def products(stored: pa.Table, embeddings: np.ndarray) -> np.ndarray:
    """Returns the dot product of each stored vector with each embedding, in the shape (rows, embeddings).

    The table has each vector as 8-bit integers in the column `vector`, and their factor in `scale`.
    """
    parts = [np.zeros((0, len(embeddings)), np.float32)]
    for chunk in stored["vector"].chunks:
        if len(chunk) == 0:
            continue
        vectors = _as_matrix(chunk, width=embeddings.shape[1])
        for first in range(0, len(vectors), ROWS_AT_ONCE):
            block = vectors[first : first + ROWS_AT_ONCE].astype(np.float32)
            parts.append(block @ embeddings.T)
    scales = stored["scale"].to_numpy()
    return np.concatenate(parts) * scales[:, None]


def _as_matrix(chunk: pa.Array, width: int) -> np.ndarray:
    """Views an array of binary values, each `width` bytes long, as a matrix. It copies nothing."""
    _, offsets, data = chunk.buffers()
    first_byte = int(np.frombuffer(offsets, np.int32)[chunk.offset])
    values = np.frombuffer(data, np.int8, count=len(chunk) * width, offset=first_byte)
    return values.reshape(len(chunk), -1)


def unit_vectors(stored: pa.ChunkedArray) -> np.ndarray:
    """Returns a column of stored vectors as a matrix whose rows have length one. It must have a row."""
    vectors = _as_matrix(stored.combine_chunks(), width=len(stored[0].as_py())).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
