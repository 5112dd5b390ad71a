import os
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_hub_download

from tcam.config.settings import Settings
from tcam.errors import TcamError
from tcam.io import weights
from tcam.io.weights import find_weights, find_weights_file

FILES = ["config.json", "model.safetensors"]
WORDS = ("the weights", "Try a folder.")


class RefusingHub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)

    do_HEAD = do_GET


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


@pytest.mark.parametrize("busy_for", ["HEAD", "GET"])
def test_a_pinned_revision_is_fetched_by_name_past_a_busy_hub_and_then_from_the_cache(tmp_path, monkeypatch, busy_for):
    asked = []
    refusals = [503, 503]

    class BusyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(refusals.pop() if refusals and self.command == busy_for else 200)
            for name, value in {"ETag": '"a"', "X-Repo-Commit": self.path.split("/")[4], "Content-Length": "2"}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with ThreadingHTTPServer(("127.0.0.1", 0), BusyHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        download = partial(hf_hub_download, endpoint=f"http://127.0.0.1:{hub.server_port}", cache_dir=tmp_path)
        monkeypatch.setattr(weights, "hf_hub_download", download)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(time, "sleep", lambda _: None)
        folder = find_weights(name := Settings().detector_weights, ["config.json"], *WORDS)
        hub.shutdown()
    assert set(asked) == {f"/{name}/resolve/{weights.REVISIONS[name]}/config.json"}
    assert (find_weights(name, ["config.json"], *WORDS), (folder / "config.json").read_text()) == (folder, "{}")
