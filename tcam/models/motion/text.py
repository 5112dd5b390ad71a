"""A small word-level encoder that reads the motion in a sentence and passes over the rest."""

import re
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tcam.models.motion.layers import AttentionBlock, masked_mean

PADDING = 0
UNKNOWN = 1
MAX_WORDS = 24
SENTENCES_AT_ONCE = 4096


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
        """Returns embeddings (len(sentences), width)."""
        # Most sentences of a large bank differ only in unknown words, so each distinct one is encoded once.
        rows: dict[tuple[int, ...], int] = {}
        row_of_sentence = []
        for sentence in sentences:
            word_ids = self._known(sentence)
            if word_ids not in rows:
                rows[word_ids] = len(rows)
            row_of_sentence.append(rows[word_ids])
        longest = max(map(len, rows))
        padded = [word_ids + (PADDING,) * (longest - len(word_ids)) for word_ids in rows]
        ids = torch.tensor(padded, device=self.embedding.weight.device)
        embeddings = torch.cat([self._encode(part) for part in ids.split(SENTENCES_AT_ONCE)])
        return embeddings[row_of_sentence]

    def _known(self, sentence: str) -> tuple[int, ...]:
        """Returns the ids of the sentence's known words, or `UNKNOWN` alone if it has none."""
        word_ids = [self._ids[word] for word in words_of(sentence) if word in self._ids]
        return tuple(word_ids[:MAX_WORDS]) if word_ids else (UNKNOWN,)

    def _encode(self, ids: Tensor) -> Tensor:
        is_word = ids != PADDING
        tokens = self.embedding(ids)
        tokens = tokens + self.neighbours(tokens.transpose(1, 2)).transpose(1, 2).tanh()
        tokens = self.block(tokens, is_word)
        return self.norm(masked_mean(tokens, is_word))
