"""`build_index`, `Index.annotate` and `Index.caption`, which do their work in a child process."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import tcam
from tcam.datasets.drawn import FPS, film
from tcam.index.lock import holders
from tcam.index.reader import Index
from tcam.video.writing import write_mp4

from formats.archive import RIGHTWARD
from support.plugins import install_captioner
from support.processes import PATIENCE_S, assert_all_end, running, wait_for
from support.stored import copy_of_release_2

pytestmark = pytest.mark.needs("SigLIP")

CAPTIONER = """
import logging
import os
import time
from pathlib import Path


def load(weights, device):
    def answer(images, prompt):
        if weights == "slow":
            Path("asked").touch()
            time.sleep(900)
        if weights == "deadly":
            os._exit(9)
        logging.getLogger("tcam.mine").warning("It is %d%% sure.", 50)
        print("Noise")
        return "A man juggling pineapples."

    return answer
"""
PERSON = "label = 'person'"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    install_captioner(tmp_path, monkeypatch, CAPTIONER)
    return copy_of_release_2(tmp_path)


@pytest.mark.needs("DETR")
def test_a_list_of_files_is_indexed_once_and_a_failure_is_a_warning(tmp_path, monkeypatch, warnings, capfd):
    monkeypatch.setattr("tcam.api.building.cache_folder", lambda: tmp_path / "cache")
    write_mp4(tmp_path / "car.mp4", film([RIGHTWARD], 1), FPS)
    (tmp_path / "empty.mp4").touch()
    files = sorted(tmp_path.glob("*.mp4"))

    index = tcam.build_index(files, tmp_path / "index", settings={"discovery": {"count": 2}})
    assert list(index.table("entities").label) == ["car"]
    assert "Videos that failed: 1. The first was" in warnings.getvalue()
    with pytest.raises(tcam.TcamError, match=r"empty\.mp4"):
        tcam.build_index(files, tmp_path / "index", strict=True)
    assert list(tcam.build_index(files[:1], tmp_path / "index", prune=True).table("videos").status) == ["ok"]

    index.annotate(settings={"min_score": 1})
    assert (len(index.table("entities")), len(index.table("findings"))) == (1, 0)
    assert Index.at(str(tmp_path / "index")).settings().discovery.count == 2
    assert capfd.readouterr().err.count("Extracting\n") == 1


@pytest.mark.parametrize(
    ("videos", "options", "message"),
    [
        ("nowhere", {}, "There is no file or folder nowhere"),
        ([], {}, "at least one video"),
        ("", {}, "Name the videos"),
        (".", {"limit": 0}, "must be 1 or more"),
        (".", {"settings": {"executor": "spark"}}, "Bad setting executor"),
        (".", {"settings": "fps=4"}, "must map names to values"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_index(tmp_path, monkeypatch, videos, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tcam.TcamError, match=message):
        tcam.build_index(videos, "index", **options)
    assert not (tmp_path / "index").exists()


def test_a_thread_can_caption_and_a_run_that_dies_costs_only_an_error(stored, warnings):
    index = tcam.open_index(stored.root)
    with pytest.raises(tcam.TcamError, match="died with status 9"):
        index.caption(where=PERSON, settings={"captioner": "mine", "captioner_weights": "deadly"})
    with ThreadPoolExecutor() as threads:
        assert threads.submit(index.caption, where=PERSON, settings={"captioner": "mine"}).result() == 1
    assert list(index.table("entities").description.dropna()) == ["A man juggling pineapples."]
    assert "It is 50% sure." in warnings.getvalue()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_run_ends_with_its_caller_and_gives_up_the_lock(stored, tmp_path, ending):
    settings = {"captioner": "mine", "captioner_weights": "slow"}
    code = "import signal, tcam; signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # CI may ignore it
    code += f"tcam.open_index('index').caption(where={PERSON!r}, settings={settings})"
    with running([sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.DEVNULL) as caller:
        wait_for((tmp_path / "asked").exists)
        children = caller.children(recursive=True)
        caller.send_signal(ending)
        caller.wait(PATIENCE_S)
        assert_all_end(children)
    assert holders(stored) == []
