"""The default captioner with its published weights, on Ray and behind a real server."""

import json
import os
import re
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from tcam.datasets.drawn import FPS, Sprite, car, film
from tcam.models.captioners.server import ServerCaptioner
from tcam.models.captioners.transformers import TransformersCaptioner

from support.commands import tcam, tcam_process
from support.processes import BIN, free_ports, running, wait_until_listening
from support.served import DOWNLOADS
from support.stored import copy_of_release_2

pytestmark = pytest.mark.needs("SmolVLM2")

ONE_CAR = "--where", "label = 'car'", "--limit=1"


def assert_described(index):
    """Of a drawing, the model says either what it sees or only the motion that it is told."""
    [sentence] = pd.read_parquet(f"{index.root}/entities").description.dropna()
    assert re.search(r"\b(red|right)\b", sentence)


def assert_sees_the_frames(captioner):
    [frame] = film([Sprite(car(), lambda _: (240, 200))], 1 / FPS)
    assert "red" in captioner.answer([frame.image[110:, 160:320]], "What colour is the car?").lower()


def test_ray_writes_a_sentence_about_the_red_car(tmp_path):
    index = copy_of_release_2(tmp_path)
    tcam_process("caption", index.root, *ONE_CAR, "--set=executor=ray")
    assert_described(index)
    assert_sees_the_frames(TransformersCaptioner(DOWNLOADS["SmolVLM2"](), "cpu"))


def test_a_server_of_transformers_writes_one_too(tmp_path):
    (model := tmp_path / "model").mkdir()
    for file in Path(DOWNLOADS["SmolVLM2"]()).iterdir():
        (model / file.name).symlink_to(file)
    preprocessing = model / "preprocessor_config.json"
    untiled = json.loads(preprocessing.read_text()) | {"do_image_splitting": False}
    preprocessing.unlink()
    preprocessing.write_text(json.dumps(untiled))

    [port] = free_ports(1)
    command = [BIN / "transformers", "serve", model, "--host=127.0.0.1", f"--port={port}", "--dtype=float32"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    index = copy_of_release_2(tmp_path)
    with running(command, env=offline, stdout=subprocess.DEVNULL):
        wait_until_listening(port)
        url = f"http://127.0.0.1:{port}/v1"
        server = "--set=captioner=openai", f"--set=captioner_url={url}", f"--set=captioner_weights={model}"
        assert f"2 pictures to {url}" in tcam("caption", index.root, *ONE_CAR, *server).stderr
        assert_sees_the_frames(ServerCaptioner(url, str(model), None))
    assert_described(index)
    assert url not in Path(index.root, "index.json").read_text()
