"""Image-text encoders."""

from collections.abc import Callable

from tcam.encoders.types import Encoder
from tcam.settings import Settings


def _siglip(settings: Settings, device: str) -> Encoder:
    from tcam.encoders.siglip import Siglip  # torch takes seconds to import, and reading tables needs none

    return Siglip(settings.encoder_weights, device)


ENCODERS: dict[str, Callable[[Settings, str], Encoder]] = {"siglip": _siglip}
