"""Gets the weights on the driver, so that missing ones give one message and not one from each worker."""

from pipelines.terminal import console, waiting
from tcam.encoders import ENCODERS
from tcam.regions.makers import MASK_MAKERS
from tcam.settings import Settings
from tcam.tracking import TRACKERS


def fetch_models(settings: Settings, tracks: bool, masks: bool) -> None:
    if tracks:
        with waiting(f"Fetching {settings.tracker}"):
            TRACKERS[settings.tracker](settings, "cpu").fetch()
        if settings.tracker.startswith("cotracker3"):
            from tcam.tracking.cotracker3 import LICENCE

            console.print(LICENCE)
    with waiting(f"Fetching {settings.encoder_name}"):
        ENCODERS[settings.encoder](settings, "cpu").fetch()
    if masks:
        with waiting(f"Fetching {settings.masks}"):
            MASK_MAKERS[settings.masks](settings, "cpu").fetch()
