"""Builds what reads an index's clips, from its copies of the model and the bank."""

from tcam.discovery.movers import MoverFinder
from tcam.discovery.naming import Namer
from tcam.discovery.reading import Reader
from tcam.discovery.spotting import Spotter
from tcam.discovery.trained import TrainedReader
from tcam.discovery.zero_shot import ZeroShotReader
from tcam.encoders import ENCODERS
from tcam.encoders.types import Encoder
from tcam.model.aligned import AlignedModel
from tcam.model.files import load_model
from tcam.tables.labelling import Labelling


def open_reader(labelling: Labelling, device: str, encoder: Encoder | None = None) -> Reader:
    settings = labelling.settings
    model, encoder = load_model(labelling.read_model()), encoder or ENCODERS[settings.encoder](settings, device)
    if isinstance(model, AlignedModel):
        return TrainedReader(model, encoder, device)
    return ZeroShotReader(Spotter(MoverFinder(model, device), Namer(*labelling.read_subjects()), encoder))
