"""What search compares a text with: one vector for each entity, from its crops or else from the keyframes."""

import numpy as np

from tcam.captioning.features import ClipFeatures
from tcam.captioning.sightings import Sighting
from tcam.models.encoders import Encoder
from tcam.types import ExtractedClip, Row

MAX_BACKGROUND_PROMPTS = 1000


class SearchEmbedder:
    def __init__(self, encoder: Encoder, prompts: np.ndarray) -> None:
        """`prompts` (n, D) are embeddings of texts."""
        self._encoder = encoder
        self._background = prompts[:: 1 + len(prompts) // MAX_BACKGROUND_PROMPTS].astype(np.float32)

    def embed(self, clip: ExtractedClip, sighting: Sighting) -> np.ndarray:
        """Returns the vector of an object that has no crops. One that no keyframe shows gets that of its setting."""
        setting = np.mean([keyframe.embedding for keyframe in clip.keyframes], axis=0)
        own = sighting.appearance
        if own is None:
            seen = {keyframe.position for keyframe in clip.keyframes}
            masks = {}
            for observation in sighting.observations:
                if observation.position in seen and observation.region:
                    masks[observation.position] = observation.region.decode()
            own = ClipFeatures(clip, self._encoder).appearance(masks)
        return setting if own is None else own / np.linalg.norm(own)

    def row(self, embedding: np.ndarray) -> Row:
        """Some pictures are nearer to every text than others are. The baseline takes that out."""
        unit = embedding / np.linalg.norm(embedding)
        return stored_vector(unit) | {"baseline": float((self._background @ unit).max())}


def stored_vector(values: np.ndarray) -> Row:
    scale = float(np.abs(values).max()) / 127
    return {"vector": np.round(values / scale).astype(np.int8).tobytes(), "scale": scale}
