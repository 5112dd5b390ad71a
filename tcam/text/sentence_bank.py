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
MAGIC = b"PAR1"  # the first bytes of a Parquet file
MAX_SENTENCES = 1_000_000
MAX_CHARACTERS = 1000


@dataclass(frozen=True)
class SentenceBank:
    """A list of sentences, with or without their embeddings."""

    texts: list[str]
    embeddings: np.ndarray | None = None  # (len(texts), E) in half precision
    encoder: str | None = None  # the one that made them

    @classmethod
    def of(cls, sentences: Iterable[str], name: str) -> "SentenceBank":
        """Returns a bank of the sentences, tidied, sorted and without duplicates. `name` is for error messages."""
        distinct = {tidy(sentence) for sentence in sentences}
        distinct.discard("")
        texts = sorted(distinct)
        if not 0 < len(texts) <= MAX_SENTENCES:
            raise UsageError(f"{name} has {len(texts):,} sentences. A bank holds from 1 to {MAX_SENTENCES:,}.")
        longest = max(texts, key=len)
        if len(longest) > MAX_CHARACTERS:
            raise UsageError(f"{name} has a sentence of over {MAX_CHARACTERS} characters: {longest[:40]!r}…")
        return cls(texts)

    @classmethod
    def parse(cls, data: bytes, name: str) -> "SentenceBank":
        """Reads a bank from the bytes of its file. `name` is for error messages."""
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
        """Returns the bytes of the bank's file."""
        columns = {"text": pa.array(self.texts, pa.string())}
        if self.embeddings is not None:
            values = self.embeddings.astype(np.float16, copy=False).ravel()
            columns["embedding"] = pa.FixedSizeListArray.from_arrays(values, self.embeddings.shape[1])
        header = json.dumps({"format": BANK_FORMAT, "encoder": self.encoder})
        table = pa.table(columns, metadata={"tcam": header})
        buffer = BytesIO()
        pq.write_table(table, buffer, compression="zstd", use_dictionary=False)
        return buffer.getvalue()
