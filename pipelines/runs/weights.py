"""Gets the weights and embeddings that workers need, so that a missing one gives one message and not one from each."""

from collections.abc import Sequence

from pipelines.runs.executors.protocol import Executor
from pipelines.terminal import console, waiting
from tcam.config.settings import Settings
from tcam.io.storage import exists
from tcam.models.detectors import build_detector
from tcam.models.encoders import ENCODERS
from tcam.models.encoders.cache import are_known, save_embeddings
from tcam.models.points import TRACKERS
from tcam.tracking.masks.refiners import MASK_REFINERS

MANY_SENTENCES = 1000


def fetch_models(settings: Settings, tracks: bool, masks: bool) -> None:
    if tracks:
        with waiting(f"Fetching {settings.tracker}"):
            TRACKERS[settings.tracker](settings, "cpu").fetch()
        if settings.tracker.startswith("cotracker3"):
            from tcam.models.points.cotracker3 import LICENCE

            console.print(LICENCE)
        if settings.detector != "none":
            with waiting(f"Fetching {settings.detector_name}"):
                build_detector(settings, "cpu").fetch()
    with waiting(f"Fetching {settings.encoder_name}"):
        ENCODERS[settings.encoder](settings, "cpu").fetch()
    if masks:
        with waiting(f"Fetching {settings.masks}"):
            MASK_REFINERS[settings.masks](settings, "cpu").fetch()


def store_embeddings(executor: Executor, settings: Settings, texts: Sequence[str], uri: str) -> None:
    """Unless they are there already."""
    if exists(uri):
        return
    if len(texts) > MANY_SENTENCES:
        console.print(f"Embedding {len(texts):,} sentences. On a CPU, each new one takes a tenth of a second.")
    elif are_known(encoder := ENCODERS[settings.encoder](settings, "cpu"), texts):  # so no worker has to start
        save_embeddings(encoder, texts, uri)
        return
    with waiting("Embedding sentences"):
        executor.embed(settings, texts, uri)
