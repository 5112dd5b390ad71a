"""The flat text bank: whole sentences, as in the paper. Its file is Parquet."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tcam.errors import TcamError, UsageError
from tcam.text.sentences import tidy

BANK_FORMAT = 1
MAGIC = b"PAR1"
MAX_SENTENCES, MAX_CHARACTERS = 1_000_000, 1000


@dataclass(frozen=True)
class SentenceBank:
    texts: list[str]
    embeddings: np.ndarray | None = None  # (len(texts), E) in half precision
    encoder: str | None = None  # the one that made them

    @classmethod
    def of(cls, sentences: Iterable[str], name: str) -> "SentenceBank":
        """Each sentence once, in an order of its own."""
        texts = sorted(set(map(tidy, sentences)) - {""})
        if not 0 < len(texts) <= MAX_SENTENCES:
            raise UsageError(f"{name} has {len(texts):,} sentences. A bank holds from 1 to {MAX_SENTENCES:,}.")
        if len(longest := max(texts, key=len)) > MAX_CHARACTERS:
            raise UsageError(f"{name} has a sentence of over {MAX_CHARACTERS} characters: {longest[:40]!r}…")
        return cls(texts)

    @classmethod
    def parse(cls, data: bytes, name: str) -> "SentenceBank":
        try:
            table = pq.read_table(pa.BufferReader(data), use_threads=False)
            header = json.loads(table.schema.metadata[b"tcam"])
            if header["format"] > BANK_FORMAT:
                raise TcamError(f"{name} has bank format {header['format']}, which needs a newer TCAM.")
            texts = table["text"].to_pylist()
            if header["encoder"] is None:
                return cls(texts)
            values = table["embedding"].combine_chunks().flatten().to_numpy()
            return cls(texts, values.reshape(len(texts), -1), header["encoder"])
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            raise UsageError(f"{name} is not a bank from `tcam bank`, or it is damaged.") from error

    def dump(self) -> bytes:
        columns = {"text": pa.array(self.texts, pa.string())}
        if self.embeddings is not None:
            values = self.embeddings.astype(np.float16, copy=False).ravel()
            columns["embedding"] = pa.FixedSizeListArray.from_arrays(values, self.embeddings.shape[1])
        header = json.dumps({"format": BANK_FORMAT, "encoder": self.encoder})
        table = pa.table(columns, metadata={"tcam": header})
        pq.write_table(table, buffer := BytesIO(), compression="zstd", use_dictionary=False)
        return buffer.getvalue()
