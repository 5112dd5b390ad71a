"""A small word-level encoder that reads the motion in a sentence and passes over the rest."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcam.models.motion.layers import AttentionBlock, masked_mean

PADDING, UNKNOWN = 0, 1
MAX_WORDS, SENTENCES_AT_ONCE = 24, 4096


def words_of(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.casefold())


class MotionTextEncoder(nn.Module):
    def __init__(self, vocabulary: Sequence[str], width: int, heads: int) -> None:
        super().__init__()
        self._ids = {word: number for number, word in enumerate(vocabulary, start=UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(vocabulary) + 2, width, padding_idx=PADDING)
        # Word order comes from neighbours, not positions, so a phrase reads the same anywhere in a sentence.
        self.neighbours = nn.Conv1d(width, width, 3, padding=1)
        self.block = AttentionBlock(width, heads)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)

    def forward(self, sentences: Sequence[str]) -> Tensor:
        """(len(sentences), width)"""
        rows: dict[tuple[int, ...], int] = {}  # most sentences of a large bank differ only in unknown words
        which = [rows.setdefault(self._known(sentence), len(rows)) for sentence in sentences]
        longest = max(map(len, rows))
        ids = torch.tensor(
            [row + (PADDING,) * (longest - len(row)) for row in rows], device=self.embedding.weight.device
        )
        return torch.cat([self._encode(part) for part in ids.split(SENTENCES_AT_ONCE)])[which]

    def _known(self, sentence: str) -> tuple[int, ...]:
        return tuple(self._ids[word] for word in words_of(sentence) if word in self._ids)[:MAX_WORDS] or (UNKNOWN,)

    def _encode(self, ids: Tensor) -> Tensor:
        tokens = self.embedding(ids)
        tokens = tokens + self.neighbours(tokens.transpose(1, 2)).transpose(1, 2).tanh()
        return self.norm(masked_mean(self.block(tokens, ids != PADDING), ids != PADDING))
