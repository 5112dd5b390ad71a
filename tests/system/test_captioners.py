"""The default captioner with its published weights, on Ray and behind a real server."""

import json
import os
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from support.commands import tcam, tcam_process
from support.processes import BIN, free_ports, running, wait_until_listening
from support.served import DOWNLOADS
from support.stored import copy_of_release_2

pytestmark = pytest.mark.needs("SmolVLM2")

ONE_CAR = "--where", "label = 'car'", "--limit=1"


def sentence_of(index):
    [sentence] = pd.read_parquet(f"{index.root}/entities").description.dropna()
    return sentence


def test_ray_writes_a_sentence_about_the_red_car(tmp_path):
    index = copy_of_release_2(tmp_path)
    tcam_process("caption", index.root, *ONE_CAR, "--set=executor=ray")
    assert "red" in sentence_of(index)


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
    assert "red" in sentence_of(index)
    assert url not in Path(index.root, "index.json").read_text()
