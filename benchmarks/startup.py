"""How long the first result takes, against loading the models alone: `python -m benchmarks.startup SHORT_VIDEO`."""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE

from benchmarks.measuring import measure
from tcam.config.settings import Settings
from tcam.models.detectors.transformers import TransformersDetector
from tcam.models.encoders.siglip import Siglip

REPEATS = 3


def loading_s(**folders: object) -> float:
    """Returns the seconds that a new process takes to load models. Each keyword is a class of transformers."""
    statements = ["import transformers"]
    for class_name, folder in folders.items():
        statements.append(f"transformers.{class_name}.from_pretrained({str(folder)!r})")
    command = [sys.executable, "-c", "; ".join(statements)]
    times_s = timeit.repeat(lambda: subprocess.run(command, check=True, capture_output=True), number=1, repeat=REPEATS)
    return float(np.median(times_s))


def main(video: str) -> None:
    settings = Settings()
    encoder = Siglip(settings.encoder_weights, "cpu")._folder
    detector = TransformersDetector(settings.detector_weights, settings.detector_pixels, "cpu").fetch()
    models_s = loading_s(SiglipModel=encoder, AutoModelForObjectDetection=detector)
    text_s = loading_s(SiglipTextModel=encoder, SiglipTokenizer=encoder)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HF_HUB_CACHE=HF_HUB_CACHE, XDG_CACHE_HOME=folder)  # the downloads, and nothing else
        indexes = [Path(folder) / str(number) for number in range(1 + REPEATS)]
        first_s, *later_s = (measure("index", video, index, "--preset=light").wall_s for index in indexes)
        search_s = np.median([measure("search", index, "a brown dog running left").wall_s for index in indexes[1:]])
    index_s = np.median(later_s)
    print(f"tcam index: {index_s:.1f} s, or {index_s / models_s:.2f}x the {models_s:.1f} s of loading its models")
    print(f"the very first run: {first_s:.1f} s, or {first_s / index_s:.2f}x a later one")
    print(f"tcam search: {search_s:.1f} s, or {search_s / text_s:.2f}x the {text_s:.1f} s of loading the text encoder")


if __name__ == "__main__":
    main(sys.argv[1])
