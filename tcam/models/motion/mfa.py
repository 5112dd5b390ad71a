"""Motion Field Attention (Eq. 1): a descriptor for each track."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tcam.config.settings import ModelSettings
from tcam.models.motion.inputs import FROM_CAMERA, POSITION, TRACK_CHANNELS, VELOCITY, VISIBILITY
from tcam.models.motion.layers import AttentionBlock, masked_mean, mlp

TRACKS_AT_ONCE = 4096


def seen_share(tracks: Tensor) -> Tensor:
    """Returns (..., K): the share of each time bin in which the track is seen."""
    return tracks[..., VISIBILITY][..., 1]


def kept_channels(settings: ModelSettings) -> Tensor:
    """Returns a mask (TRACK_CHANNELS,) with zeros for the channels that the settings hide from the model."""
    kept = torch.ones(TRACK_CHANNELS)
    kept[FROM_CAMERA] = float(settings.camera)
    kept[VELOCITY] *= float(settings.velocity and settings.motion)
    return kept


def _convolve(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(convolution, nn.ReLU(inplace=True))


class Surroundings(nn.Module):
    """Reads the motion map at three scales. A short track says little alone, and much beside its neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fine = _convolve(TRACK_CHANNELS, 16)
        self.middle = nn.Sequential(_convolve(16, 32, stride=2), _convolve(32, 32))
        self.coarse = nn.Sequential(_convolve(32, 48, stride=2), _convolve(48, 48))
        self.over_time = nn.Conv2d(5 * 48, 48, 1)
        self.wide = nn.Sequential(_convolve(48, 48, dilation=2), _convolve(48, 32))
        self.merge = _convolve(32, 32)
        self.project = nn.Linear(16 + 32, width)

    def forward(self, motion_map: Tensor) -> list[Tensor]:
        """Turns the motion map (B, K, H, W, C) into two feature maps (B*K, C', H', W')."""
        fine = self.fine(motion_map.flatten(0, 1).permute(0, 3, 1, 2))
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        by_time = coarse.unflatten(0, motion_map.shape[:2])
        padded = F.pad(by_time, (0, 0, 0, 0, 0, 0, 1, 1))
        whole_clip = by_time.mean(1, keepdim=True)
        whole_picture = by_time.mean((3, 4), keepdim=True)
        previous_bin = padded[:, :-2]
        next_bin = padded[:, 2:]
        views = torch.broadcast_tensors(by_time, previous_bin, next_bin, whole_clip, whole_picture)
        context = self.over_time(torch.cat(views, dim=2).flatten(0, 1))
        coarse = F.relu(coarse + context)
        wide = F.interpolate(self.wide(coarse), middle.shape[2:], mode="bilinear")
        return [fine, self.merge(middle + wide)]

    def under(self, maps: list[Tensor], tracks: Tensor, where: tuple[Tensor, ...]) -> Tensor:
        """Samples the maps under the tracks. It returns (M, width) for the M (clip, track, bin) in `where`."""
        batch, _, bins, _ = tracks.shape
        places = tracks[..., :2].transpose(1, 2).flatten(0, 1)[:, None]
        sampled = [F.grid_sample(level.float(), places, padding_mode="border", align_corners=False) for level in maps]
        features = torch.cat(sampled, dim=1)[:, :, 0]  # (B*K, C', N)
        features = features.unflatten(0, (batch, bins)).permute(0, 3, 1, 2)  # (B, N, K, C')
        return self.project(features[where])


class MotionFieldAttention(nn.Module):
    """Pools time first, then lets every track attend to a fixed number of anchors: the cost is linear in tracks."""

    kept: Tensor

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        narrow = settings.temporal_width
        width = settings.width
        heads = settings.heads
        self.anchors = settings.anchors
        self.position = mlp(POSITION.stop - POSITION.start, 16, narrow)
        self.velocity = mlp(VELOCITY.stop - VELOCITY.start, narrow, narrow)
        self.visibility = mlp(VISIBILITY.stop - VISIBILITY.start, 16, narrow)
        self.register_buffer("kept", kept_channels(settings), persistent=False)
        self.surroundings = Surroundings(narrow) if settings.surroundings else None
        self.temporal = nn.ModuleList(AttentionBlock(narrow, heads) for _ in range(settings.temporal_layers))
        self.widen = nn.Linear(narrow, width)
        self.spatial = nn.ModuleList(AttentionBlock(width, heads) for _ in range(settings.spatial_layers))
        self.projection = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))

    def forward(self, tracks: Tensor, motion_map: Tensor | None, frames: Tensor | None = None) -> Tensor:
        """Returns descriptors (B, N, width) for tracks (B, N, K, C) that start with the anchors and end with zeros.

        `frames` (B, K, temporal_width) are the features of the picture in each bin, the same for every track.
        """
        maps = []
        if self.surroundings and motion_map is not None:
            maps = self.surroundings(motion_map * self.kept)
        parts = tracks.split(TRACKS_AT_ONCE, dim=1)
        tokens = torch.cat([self._over_time(part * self.kept, maps, frames) for part in parts], dim=1)
        valid = seen_share(tracks[:, : self.anchors]).sum(dim=-1) > 0
        for layer in self.spatial:
            tokens = layer(tokens, valid, context=tokens[:, : self.anchors])
        return self.projection(tokens)

    def _over_time(self, tracks: Tensor, maps: list[Tensor], frames: Tensor | None) -> Tensor:
        """Pools each track over time. Most are short, so only the bins in which one is seen become tokens."""
        seen = seen_share(tracks) > 0
        where = seen.nonzero(as_tuple=True)
        clip_index, track_index, bin_index = where
        values = tracks[where]
        tokens = self.position(values[:, POSITION]) + self.velocity(values[:, VELOCITY])
        tokens = tokens + self.visibility(values[:, VISIBILITY])
        if self.surroundings:
            tokens = tokens + self.surroundings.under(maps, tracks, where)
        if frames is not None:
            tokens = tokens + frames[clip_index, bin_index]
        lengths = seen.sum(dim=-1)
        token_lengths = lengths[clip_index, track_index]
        share = seen_share(values)
        pooled = tokens.new_zeros(*lengths.shape, tokens.shape[-1], dtype=torch.float32)
        # Tracks of one length make a batch that needs no padding.
        for length in token_lengths.unique().tolist():
            of_length = token_lengths == length
            batch = tokens[of_length].unflatten(0, (-1, length))
            for layer in self.temporal:
                batch = layer(batch, None)
            pooled[lengths == length] = masked_mean(batch, share[of_length].view(-1, length))
        return self.widen(pooled)
