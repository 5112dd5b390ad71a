"""Embeds how an instance moves, in the space of the motion phrases, and says when it moves."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from tcam.captioning.phases import Phase, phases_of
from tcam.models.motion.inputs import Kinematics
from tcam.models.motion.network import MotionModel
from tcam.types import Instance, MotionField


class MotionEncoder:
    def __init__(self, model: MotionModel, device: str = "cpu") -> None:
        self.model = model.to(device)
        self.device = device
        self._known: WeakKeyDictionary[MotionField, tuple[Tensor, list[Phase]]] = WeakKeyDictionary()

    def phases(self, instance: Instance) -> list[Phase]:
        """Returns the phases in order and without gaps. There are none unless it moves for long enough."""
        followed = instance.moves and (instance.field.tracks.stepped.sum(axis=0) >= 2).any()
        return self._whole(instance)[1] if followed else []

    def embed(self, instance: Instance, steps: range | None = None) -> Tensor:
        """Returns the (width,) embedding of its motion over these steps, or over the whole clip."""
        whole, phases = self._whole(instance)
        field = instance.field
        if steps is None or len(phases) == 1 or not field.tracks.stepped[:, steps].any():
            return whole
        return self._encode(instance, Kinematics(field.during(steps, np.arange(len(field.tracks)))))[0]

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> Tensor:
        return self.model.text(phrases)

    @torch.inference_mode()
    def match(self, embeddings: Sequence[Tensor], phrases: Tensor) -> np.ndarray:
        """Returns the (embeddings, phrases) probabilities that a phrase is true of a motion."""
        return self.model.match(torch.stack(list(embeddings)), phrases).sigmoid().cpu().numpy()

    def _whole(self, instance: Instance) -> tuple[Tensor, list[Phase]]:
        if instance.field not in self._known:
            kinematics = Kinematics(instance.field)
            embedding, activity = self._encode(instance, kinematics)
            phases = phases_of(kinematics, activity.cpu().numpy())
            if instance.boxes_px and not phases:  # its boxes show a motion that is too slow for the model
                phases = phases_of(kinematics, np.ones(1))
            self._known[instance.field] = embedding, phases
        return self._known[instance.field]

    @torch.inference_mode()
    def _encode(self, instance: Instance, kinematics: Kinematics) -> tuple[Tensor, Tensor]:
        timeline = kinematics.timeline(np.arange(len(instance.field.tracks)))
        descriptor = instance.descriptor
        inputs = timeline, np.zeros(self.model.settings.width, np.float32) if descriptor is None else descriptor
        batch = [torch.tensor(values[None], device=self.device) for values in inputs]
        embeddings, activity = self.model.mover(*batch)
        return embeddings[0], activity[0]
