"""A small word-level encoder that reads the motion in a sentence and passes over the rest."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcam.model.layers import AttentionBlock, masked_mean

PADDING, UNKNOWN = 0, 1


def words_of(sentence: str) -> list[str]:
    return re.findall(r"\w+", sentence.casefold())


class MotionTextEncoder(nn.Module):
    def __init__(self, vocabulary: Sequence[str], width: int, heads: int) -> None:
        super().__init__()
        self.vocabulary = list(vocabulary)
        self._ids = {word: number for number, word in enumerate(vocabulary, start=UNKNOWN + 1)}
        self.embedding = nn.Embedding(len(vocabulary) + 2, width, padding_idx=PADDING)
        # Word order comes from neighbours, not positions, so a phrase reads the same anywhere in a sentence.
        self.neighbours = nn.Conv1d(width, width, 3, padding=1)
        self.block = AttentionBlock(width, heads)
        self.norm = nn.LayerNorm(width, elementwise_affine=False)

    def forward(self, sentences: Sequence[str]) -> Tensor:
        """(len(sentences), width)"""
        known = [[self._ids[word] for word in words_of(text) if word in self._ids] or [UNKNOWN] for text in sentences]
        ids = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in known], batch_first=True)
        ids = ids.to(self.embedding.weight.device)
        tokens = self.embedding(ids)
        tokens = tokens + self.neighbours(tokens.transpose(1, 2)).transpose(1, 2).tanh()
        return self.norm(masked_mean(self.block(tokens, ids != PADDING), ids != PADDING))
