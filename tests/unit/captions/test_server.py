"""How the client meets a server that misbehaves. The system tests use a real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from tcam.config.presets import Overrides
from tcam.errors import TcamError, UsageError
from tcam.models.captioners import CaptionerChoice
from tcam.models.captioners.server import ServerCaptioner

from support.processes import free_ports

IMAGES = [np.zeros((8, 8, 3), np.uint8)]
ANSWER = json.dumps({"choices": [{"message": {"content": "A dog runs."}}]})


@pytest.fixture
def server(monkeypatch):
    """Gives each of `replies` in turn, and keeps the headers of the requests."""
    monkeypatch.setattr(ServerCaptioner._post.retry, "sleep", lambda seconds: None)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            listening.asked.append(self.headers)
            status, text = listening.replies.pop(0)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(text.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        listening.asked = []
        listening.url = f"http://127.0.0.1:{listening.server_port}/v1"
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield listening
        listening.shutdown()


def captioner_at(url):
    settings = Overrides(assignments=["captioner=openai", f"captioner_url={url}", "captioner_weights=m"]).over()
    return CaptionerChoice.of(settings).build("cpu")


def test_a_busy_server_is_asked_again_and_gets_neither_a_proxy_nor_openais_key(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_ports(1)[0]}")
    monkeypatch.setenv("no_proxy", "")
    server.replies = [(429, ""), (503, ""), (200, ANSWER)]
    assert captioner_at(server.url).answer(IMAGES, "?") == "A dog runs."
    assert [headers["Authorization"] for headers in server.asked] == [None] * 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [((401, "bad key abc123"), r"401: bad key \*\*\*"), ((200, "<html>"), "not as OpenAI"), ((307, ""), "307")],
)
def test_a_refusal_is_quoted_without_the_key_and_no_redirect_is_followed(server, monkeypatch, reply, message):
    monkeypatch.setenv("TCAM_CAPTIONER_KEY", "abc123")
    server.replies = [reply]
    with pytest.raises(TcamError, match=message):
        captioner_at(server.url).answer(IMAGES, "?")
    assert [headers["Authorization"] for headers in server.asked] == ["Bearer abc123"]


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["captioner=openai"], "needs the server's address"),
        (["captioner=openai", "captioner_url=http://127.0.0.1/v1"], "name of the server's model"),
        (["captioner=transformers", "captioner_url=http://127.0.0.1/v1"], "only for a server"),
        (["captioner=openai", "captioner_url=127.0.0.1:8000"], "give an address such as"),
    ],
)
def test_incomplete_settings_are_refused(assignments, message):
    with pytest.raises(UsageError, match=message):
        CaptionerChoice.of(Overrides(assignments=assignments).over())
