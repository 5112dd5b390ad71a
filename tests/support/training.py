"""Tiny models, and clips whose tracks are known, with synthetic embeddings."""

import numpy as np
import torch

from tcam.archive.listing import named_video
from tcam.config.presets import Overrides
from tcam.datasets.labels import LabelledVideo, ReferringExpression
from tcam.tracking.masks.regions import encode_mask
from tcam.training.labelled import LabelledData, PreparedClip, training_bank
from tcam.training.preparation import Prepare, examples_folder, prepared_clips, video_key
from tcam.training.simulated import SimulatedData
from tcam.training.trainer import Trainer

from support.labelled import HeldClips, box_at, square_clip, unit_vectors

TINY = ["model.anchors=128", "model.time_bins=4", "model.temporal_width=8", "model.width=16", "model.heads=2"]
TEXTS = ["a square moving right", "a wall"]


def mask_of(frame, inverted=False):
    mask, (x0, y0, x1, y1) = np.zeros((120, 240), bool), box_at(frame)
    mask[y0:y1, x0:x1] = True
    return {"size": [120, 240], "counts": encode_mask(mask ^ inverted)}


def labelled_data(folder, *assignments, preset=None, expressions=None):
    """The labelled frames lie between the tracked ones."""
    settings, frames = Overrides(preset, None, [*TINY, *assignments]).over(), range(1, 48, 6)
    expressions = expressions or [
        ReferringExpression(name=text, text=text, frames=frames, objects=(text,)) for text in TEXTS
    ]
    masks = {text: {frame: mask_of(frame, text == "a wall") for frame in frames} for text in TEXTS}
    video = LabelledVideo(name="v", entry=named_video("/", str(folder / "v")), expressions=expressions, masks=masks)
    index = HeldClips(folder, [square_clip(range(0, 24, 4)), square_clip(range(24, 48, 4), 1)])
    Prepare(index, settings.model_copy(update={"encoder": "open_clip"}), "cpu")((video, {"n_frames": 48}))  # only pools
    bank = training_bank(TEXTS, True)
    np.save(folder / "bank.npy", unit_vectors(len(bank), 16))
    rows = np.array([[1, 2], [0, 2]])
    clips = [
        PreparedClip(uri, rows) for uri in prepared_clips(examples_folder(index, settings.model), video_key(video))
    ]
    uri = str(folder / "bank.npy")
    return LabelledData(
        settings=settings, bank=bank, embeddings_uri=uri, training=clips, validation=clips, most_sentences=2
    )


def simulated_data(*assignments):
    return SimulatedData(Overrides(None, None, [*TINY, "train.validation_clips=4", *assignments]).over())


def trainer_of(data, steps, wrap=lambda objective: objective):
    torch.manual_seed(0)
    return Trainer(wrap(data.objective()), data.settings.train, steps)
