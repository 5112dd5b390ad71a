"""What search holds a sentence against: one vector for each mover, of its looks and its setting."""

from dataclasses import dataclass

import numpy as np

from tcam.discovery.looks import Looks
from tcam.discovery.sightings import Sighting
from tcam.encoders.types import Encoder
from tcam.extraction import ExtractedClip
from tcam.tables.index import Row

SETTING_WEIGHT = 1.0
MAX_RIVALS = 1000


@dataclass(frozen=True)
class Portraitist:
    encoder: Encoder
    rivals: np.ndarray  # (n, E) of texts

    @classmethod
    def among(cls, texts: np.ndarray, encoder: Encoder) -> "Portraitist":
        return cls(encoder, texts[:: 1 + len(texts) // MAX_RIVALS].astype(np.float32))

    def portrait(self, clip: ExtractedClip, sighting: Sighting) -> np.ndarray:
        setting, own = np.mean([keyframe.embedding for keyframe in clip.keyframes], axis=0), sighting.appearance
        if own is None:
            seen = {keyframe.position for keyframe in clip.keyframes}
            masks = {view.position: view.region.decode() for view in sighting.views if view.position in seen}
            own = Looks(clip, self.encoder).appearance(masks)
        return setting if own is None else own / np.linalg.norm(own) + SETTING_WEIGHT * setting

    def row(self, portrait: np.ndarray) -> Row:
        """Some pictures are nearer to every text than others are. The baseline takes that out."""
        unit = portrait / np.linalg.norm(portrait)
        scale = float(np.abs(unit).max()) / 127
        vector = np.round(unit / scale).astype(np.int8).tobytes()
        return {"vector": vector, "scale": scale, "baseline": float((self.rivals @ unit).max())}
