"""Keeps passwords and keys out of paths, which tables hold, and out of messages."""

import os
import re

from tcam.errors import UsageError

MIN_SECRET_LENGTH = 8  # a shorter value would match ordinary words

_PASSWORD = re.compile(r"(?<=://)[^/\s:@]*:(?!\d+/)\S*@")
_SIGNATURE = re.compile(r"(?<=[?&])[\w-]*(?:sig|signature|token|credential|password|secret|key)=[^&\s]*", re.IGNORECASE)
_SECRET_NAME = re.compile("SECRET|TOKEN|PASSWORD|ACCESS_KEY")


def refuse_credentials(url: str) -> None:
    if _PASSWORD.search(url) or _SIGNATURE.search(url):
        raise UsageError(f"{redacted(url)} holds credentials, which would be stored. Give them in the environment.")


def redacted(text: str) -> str:
    """Returns the text with any password, signature or secret from the environment replaced by asterisks."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and len(value) >= MIN_SECRET_LENGTH:
            text = text.replace(value, "***")
    text = _PASSWORD.sub("***@", text)
    return _SIGNATURE.sub("***", text)
