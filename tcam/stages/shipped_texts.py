"""Embeds the built-in bank anew, into the package: `make embeddings`."""

from tcam.config.settings import Settings
from tcam.models.encoders import ENCODERS, load_encoder
from tcam.models.encoders.cache import ship
from tcam.text.bank import built_in_bank


def built_in_texts() -> list[str]:
    return sorted({*built_in_bank().prompts, *built_in_bank().action_prompts})


if __name__ == "__main__":
    for name in ENCODERS:
        ship(load_encoder(Settings.model_validate({"encoder": name, "precision": "float32"}), "cpu"), built_in_texts())
