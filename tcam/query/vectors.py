"""Multiplies the stored vectors of a table with a few embeddings."""

import numpy as np
import pyarrow as pa

ROWS_AT_ONCE = 256  # as floats, these stay in the cache


def products(stored: pa.Table, embeddings: np.ndarray) -> np.ndarray:
    """(rows, embeddings), of a table with `vector` and `scale`."""
    found, width = [np.zeros((0, len(embeddings)), np.float32)], embeddings.shape[1]
    for chunk in filter(len, stored["vector"].chunks):
        _, offsets, data = chunk.buffers()
        first = int(np.frombuffer(offsets, np.int32)[chunk.offset])
        vectors = np.frombuffer(data, np.int8, len(chunk) * width, first).reshape(len(chunk), -1)
        parts = (vectors[row : row + ROWS_AT_ONCE] for row in range(0, len(vectors), ROWS_AT_ONCE))
        found += [part.astype(np.float32) @ embeddings.T for part in parts]
    return np.concatenate(found) * stored["scale"].to_numpy()[:, None]
