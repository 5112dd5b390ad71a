"""S3 that waits out an outage. Left alone, s3fs gives up within seconds."""

import asyncio
import inspect
import logging
import random
import time
from typing import Any

import botocore.exceptions
from fsspec.asyn import sync_wrapper
from pydantic import TypeAdapter
from s3fs.core import S3_RETRYABLE_ERRORS, S3FileSystem

from tcam.errors import StorageError
from tcam.io.credentials import redacted

FIRST_PAUSE_S, LONGEST_PAUSE_S = 1.0, 20.0
PASSING_STATUSES = {408, 429, 500, 502, 503, 504}
NO_CREDENTIALS = (
    "There are no credentials for S3. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
    "or FSSPEC_S3_ANON=true for a public bucket."
)


class RetryingS3(S3FileSystem):
    def __init__(self, patience_s: float, **configured: Any) -> None:
        """fsspec passes in what its files and the variables FSSPEC_S3_* say. From a variable, all is text."""
        for name, parameter in inspect.signature(S3FileSystem.__init__).parameters.items():
            kind = int if name == "default_block_size" else type(parameter.default)
            if kind in (bool, int) and isinstance(configured.get(name), str):
                configured[name] = TypeAdapter(kind).validate_python(configured[name])
        # Other processes write too, so a remembered listing would be stale. A block is what a seek costs.
        super().__init__(**{"default_block_size": 16 * 2**20} | configured | {"use_listings_cache": False})
        self.patience_s = patience_s
        self._given_up = False  # a run that is ending must not wait all over again for each of its last writes

    async def _call_s3(self, method: str, *arguments: Any, **options: Any) -> Any:
        started, pause_s = time.monotonic(), FIRST_PAUSE_S
        while True:
            try:
                answer = await super()._call_s3(method, *arguments, **options)
            except botocore.exceptions.NoCredentialsError:
                raise StorageError(NO_CREDENTIALS) from None
            except Exception as error:
                if not _may_pass(error):
                    raise
                if self._given_up or time.monotonic() - started > self.patience_s:
                    self._given_up = True
                    raise StorageError(redacted(f"S3 does not answer: {error}")) from None
                if pause_s == FIRST_PAUSE_S:
                    logging.getLogger(__name__).warning("S3 does not answer. Trying for %g s.", self.patience_s)
                await asyncio.sleep(pause_s * random.uniform(0.5, 1))
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
            else:
                self._given_up = False
                return answer

    call_s3 = sync_wrapper(_call_s3)


def _may_pass(error: Exception) -> bool:
    if isinstance(error.__cause__, botocore.exceptions.ClientError):
        response = error.__cause__.response
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        return status in PASSING_STATUSES or response.get("Error", {}).get("Code") == "RequestTimeout"
    return isinstance(error, (*S3_RETRYABLE_ERRORS, botocore.exceptions.ConnectionError, ConnectionError))
