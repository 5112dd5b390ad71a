"""The network that learns from the simulator. It knows no encoder, and finds movers by itself."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from tcam.config.settings import ModelSettings
from tcam.models.motion.heads import CrossAttention, MoverEncoder, SameMover
from tcam.models.motion.layers import mlp
from tcam.models.motion.mfa import MotionFieldAttention
from tcam.models.motion.text import MotionTextEncoder


class MotionModel(nn.Module):
    def __init__(self, settings: ModelSettings, vocabulary: Sequence[str]) -> None:
        super().__init__()
        self.settings = settings
        self.vocabulary = list(vocabulary)
        width = settings.width
        heads = settings.heads
        self.mfa = MotionFieldAttention(settings)
        self.text = MotionTextEncoder(vocabulary, width, heads)
        self.cross_attention = CrossAttention(width, heads)
        self.moving = mlp(width, width, 1)
        self.same_mover = SameMover(width)
        self.mover = MoverEncoder(width)
        self.prior = nn.Linear(width, 1)
        nn.init.constant_(self.prior.bias, -2.5)

    def match(self, movers: Tensor, texts: Tensor) -> Tensor:
        """Returns logits (M, texts) that a text is true of a mover. Several texts can be true of one."""
        return movers @ texts.T / texts.shape[1] ** 0.5 + self.prior(texts).T


def cosine(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 3, for every row of `first` with every row of `second`."""
    return F.normalize(first, dim=-1) @ F.normalize(second, dim=-1).T
