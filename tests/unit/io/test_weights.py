import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tcam.errors import TcamError
from tcam.io.weights import find_weights, find_weights_file

FILES = ["config.json", "model.safetensors"]
WORDS = ("the weights", "Try a folder.")


class RefusingHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)


def test_a_file_is_found_by_its_bare_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.pth").write_bytes(b"weights")
    assert find_weights_file("mine.pth", "published.pth", *WORDS).read_bytes() == b"weights"


def test_the_file_that_a_folder_lacks_is_named(tmp_path):
    (tmp_path / "config.json").touch()
    with pytest.raises(TcamError, match=r"^Cannot get the weights \(.*: no model.safetensors\). Try a folder.$"):
        find_weights(str(tmp_path), FILES, *WORDS)


def test_a_wrong_path_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with pytest.raises(TcamError, match="no such file or folder"):
        find_weights(str(tmp_path / "none"), FILES, *WORDS)


def test_the_hubs_refusal_is_named_in_one_line(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), RefusingHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HUB_CACHE": str(tmp_path)}
        environment.pop("HF_HUB_OFFLINE", None)
        code = f"from tcam.io.weights import find_weights; find_weights('some/model', {FILES}, *{WORDS})"
        result = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
        hub.shutdown()
    last_line = result.stderr.splitlines()[-1]
    assert "Cannot get the weights" in last_line
    assert "403" in last_line
    assert last_line.endswith("Try a folder.")
