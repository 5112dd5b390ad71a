"""The errors that a user is meant to read."""


class TcamError(Exception):
    """The run cannot go on. The message names the cause and, where there is one, the remedy."""


class UsageError(TcamError):
    """An argument or a setting is wrong."""


class BadVideoError(TcamError):
    """One file is at fault. It is set aside and the run goes on."""
