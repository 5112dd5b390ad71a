"""The errors that a user is meant to read."""


class TcamError(Exception):
    """The run cannot go on. The message names the cause and, where there is one, the remedy."""


class UsageError(TcamError):
    """An argument or a setting is wrong."""


class BadVideoError(TcamError):
    """One file is at fault. It is set aside and the run goes on."""


class UnreadableError(TcamError):
    """The storage cannot deliver one file for now. The video itself may be fine, so a later run tries again."""


class StorageError(TcamError):
    """The storage has been unreachable for longer than a run waits."""


class ChangedError(TcamError):
    """A run has replaced what was being read."""

    @classmethod
    def of(cls, what: str) -> "ChangedError":
        return cls(f"A run has changed {what} while this command was reading. Run the command again.")


class DamagedError(TcamError):
    """A file of an index is missing, broken or out of place."""

    uri: str | None = None

    @classmethod
    def of(cls, uri: str, fault: str) -> "DamagedError":
        error = cls(f"{uri} {fault}. `tcam check INDEX --repair` mends a damaged index.")
        error.uri = uri
        return error


class DecoderFaultError(Exception):
    """TCAM's own code has failed in the decoder's process. A note holds the traceback."""


def require_valid_limit(limit: int | None) -> None:
    if limit is not None and limit < 1:
        raise UsageError(f"The limit must be 1 or more, not {limit}.")
