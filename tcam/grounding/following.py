"""Follows the mask of what a sentence refers to along the optical flow, where no tracker has boxes for it."""

import numpy as np

from tcam.grounding.config import FOLLOWING
from tcam.tracking.masks.propagation import MaskPropagator, mask_logits
from tcam.tracking.masks.regions import depth_inside, without_specks
from tcam.tracking.masks.snapping import decide
from tcam.types import Masks


class MaskFollower(MaskPropagator):
    def onward(self, known: Masks) -> Masks:
        """Returns masks also for the frames before, between and after, for as long as the object can be followed."""
        masks = dict(known)
        colours = FOLLOWING.colour_weight * self._colours(known)
        for way in (1, -1):
            for start in known:
                mask = known[start]
                at = start + way
                while 0 <= at < len(self._images) and at not in masks:
                    by_colour = self._by_colour(colours, at)
                    mask = decide(self._step(mask_logits(mask), at - way, at) + by_colour)
                    shrunk = np.count_nonzero(mask) < FOLLOWING.lost_area_share * np.count_nonzero(known[start])
                    if shrunk or by_colour[mask > 0].mean() < 0:
                        break
                    mask = without_specks(mask)
                    masks[at] = mask
                    at += way
        return dict(sorted(masks.items()))

    def share_out(self, masks: Masks, start: int, seeds: list[np.ndarray]) -> list[Masks]:
        """Divides the masks among the seeds, which lie in the one at `start`. Each pixel goes to the nearest."""
        shares: list[Masks] = [{} for _ in seeds]
        for way in (1, -1):
            depths = [depth_inside(seed) for seed in seeds]
            at = start
            while min(masks) <= at <= max(masks):
                if at in masks:
                    nearest = np.argmax(depths, axis=0)
                    near = np.max(depths, axis=0) > -FOLLOWING.margin_px
                    for number, share in enumerate(shares):
                        mask = masks[at] & near & (nearest == number)
                        if mask.any():
                            share[at] = without_specks(mask)
                            depths[number] = depth_inside(share[at])
                at += way
                if 0 <= at < len(self._images):
                    depths = [self._step(depth, at - way, at, -FOLLOWING.margin_px) for depth in depths]
        return [dict(sorted(share.items())) for share in shares]
