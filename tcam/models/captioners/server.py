"""A model behind OpenAI's chat API, as vLLM, Ollama and `transformers serve` offer it."""

import base64
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

import numpy as np
import requests
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from tcam.errors import TcamError
from tcam.io.credentials import redacted
from tcam.models.captioners.config import MAX_NEW_TOKENS
from tcam.video.jpeg import encode_jpeg

KEY_VARIABLE = "TCAM_CAPTIONER_KEY"  # not OpenAI's own variable, whose key must not go to any other server
TIMEOUTS_S = (10, 600)  # to connect, and to answer. A server may load its model at the first request
QUOTED_CHARACTERS = 300


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
    return isinstance(error, requests.ConnectionError)


class ServerCaptioner:
    def __init__(self, url: str, model: str, key: str | None) -> None:
        self.url = f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions"
        self.model = model
        self._key = key

    def fetch(self) -> None:
        """The server has the weights."""

    def answer(self, images: Sequence[np.ndarray], prompt: str) -> str:
        content: list[dict[str, Any]] = []
        for image in images:
            encoded = base64.b64encode(encode_jpeg(image)).decode()
            content.append({"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{encoded}"}})
        content.append({"type": "text", "text": prompt})
        messages = [{"role": "user", "content": content}]
        body = {"model": self.model, "messages": messages, "max_tokens": MAX_NEW_TOKENS, "temperature": 0}
        try:
            reply = self._post(body)
        except requests.RequestException as error:
            if error.response is None:
                raise self._failure(f"does not answer ({type(error).__name__})") from error
            raise self._failure(f"has answered {error.response.status_code}: {error.response.text}") from error
        try:
            return str(reply.json()["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError) as error:
            raise self._failure(f"has answered {reply.status_code}, and not as OpenAI's chat API does") from error

    @retry(retry=retry_if_exception(_is_passing), wait=wait_exponential(), stop=stop_after_attempt(4), reraise=True)
    def _post(self, body: dict[str, Any]) -> requests.Response:
        """It follows no redirect and uses no proxy, since footage may go only to the server that the user has named."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        with requests.Session() as session:
            session.trust_env = False
            reply = session.post(self.url, json=body, headers=headers, timeout=TIMEOUTS_S, allow_redirects=False)
        reply.raise_for_status()
        return reply

    def _failure(self, fault: str) -> TcamError:
        if self._key:
            fault = fault.replace(self._key, "***")
        quoted = " ".join(fault.split())[:QUOTED_CHARACTERS].rstrip(".")
        remedy = f"Check captioner_url, captioner_weights and {KEY_VARIABLE}."
        return TcamError(redacted(f"The captioner at {self.url} {quoted}. {remedy}"))
