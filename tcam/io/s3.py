"""S3 that waits out an outage. Left alone, s3fs gives up within seconds."""

import inspect
import logging
import random
import time
from typing import Any

import botocore.exceptions
from aiobotocore.session import AioSession
from pydantic import TypeAdapter
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem

from tcam.errors import StorageError
from tcam.io.credentials import redacted

BLOCK_BYTES = 16 * 2**20  # what a seek costs
FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 20.0
QUIET_ATTEMPTS = 3  # a healthy S3 also fails a request now and then
PASSING_ERRORS = (*S3_RETRYABLE_ERRORS, botocore.exceptions.ConnectionError, ConnectionError)
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
NO_CREDENTIALS = (
    "There are no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
    "or FSSPEC_S3_ANON=true for a public bucket."
)


class RetryingS3(S3FileSystem):
    """Has botocore repeat a request until S3 has been away for `patience_s`.

    botocore's own settings cannot say that. They count attempts, and all of a client's requests share a small quota.
    """

    def __init__(self, patience_s: float, **configured: Any) -> None:
        """fsspec passes in what its files and the variables FSSPEC_S3_* say."""
        self.patience_s = patience_s
        self._given_up = False  # a run that is ending must not wait all over again for each of its last writes

        session = AioSession(profile=configured.get("profile"))
        session.register("needs-retry.s3", self._pause_before_retry)
        session.register("after-call-error.s3", _explain_missing_credentials)

        options: dict[str, Any] = {"default_block_size": BLOCK_BYTES} | _typed(configured)
        options["use_listings_cache"] = False  # other processes write too, so a remembered listing would be stale
        # In its legacy mode, botocore raises after its own last attempt, whatever a handler says.
        options["config_kwargs"] = options.get("config_kwargs", {}) | {"retries": {"mode": "standard"}}
        super().__init__(session=session, **options)

    def _pause_before_retry(
        self, attempts: int, response: Any, caught_exception: Exception | None, request_dict: dict[str, Any], **_: Any
    ) -> float | None:
        """Returns the seconds that botocore waits before its next attempt, or None if there is to be none."""
        fault = _transient_fault(response, caught_exception)
        if fault is None:
            self._given_up = False
            return None
        failing_since = request_dict["context"].setdefault("tcam_failing_since", time.monotonic())
        if self._given_up or time.monotonic() - failing_since > self.patience_s:
            self._given_up = True
            raise StorageError(redacted(f"S3 does not answer: {fault}"))
        if attempts == QUIET_ATTEMPTS + 1:
            logging.getLogger(__name__).warning("S3 does not answer. Trying for %g s.", self.patience_s)
        pause_s = min(FIRST_PAUSE_S * 2 ** (attempts - 1), LONGEST_PAUSE_S)
        return pause_s * random.uniform(0.5, 1)


def _typed(configured: dict[str, Any]) -> dict[str, Any]:
    """Converts the flags and numbers that have come from variables, where all is text."""
    options = dict(configured)
    for name, parameter in inspect.signature(S3FileSystem.__init__).parameters.items():
        kind = int if name == "default_block_size" else type(parameter.default)
        if kind in (bool, int) and isinstance(options.get(name), str):
            options[name] = TypeAdapter(kind).validate_python(options[name])
    return options


def _transient_fault(response: Any, error: Exception | None) -> str | None:
    """Describes what went wrong with an attempt, if a later one may succeed."""
    if error is not None:
        return str(error) if isinstance(error, PASSING_ERRORS) else None
    http_response, parsed = response
    details = parsed.get("Error", {})
    if http_response.status_code in PASSING_STATUSES or details.get("Code") == "RequestTimeout":
        return f"status {http_response.status_code}, {details.get('Message') or 'with no message'}"
    return None


def _explain_missing_credentials(exception: Exception, **_: Any) -> None:
    if isinstance(exception, botocore.exceptions.NoCredentialsError):
        raise StorageError(NO_CREDENTIALS) from None
