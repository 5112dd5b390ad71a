"""Image-text encoders."""

from collections.abc import Callable

from tcam.encoders.types import Encoder
from tcam.settings import Settings


def _siglip(settings: Settings, device: str) -> Encoder:
    from tcam.encoders.siglip import Siglip  # torch takes seconds to import, and reading tables needs none

    return Siglip(settings.encoder_weights, device, settings.precision)


def _open_clip(settings: Settings, device: str) -> Encoder:
    from tcam.encoders.open_clip import OpenClip

    return OpenClip(settings.encoder_model, settings.encoder_weights, device, settings.precision)


ENCODERS: dict[str, Callable[[Settings, str], Encoder]] = {"siglip": _siglip, "open_clip": _open_clip}
