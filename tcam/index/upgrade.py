"""What the rows of older releases lack. A run fills it in once, without extracting anything again."""

from contextlib import suppress
from dataclasses import asdict

from tcam.config.settings import Settings
from tcam.errors import BadVideoError, UnreadableError
from tcam.index.reader import Index
from tcam.index.scenes import read_scene
from tcam.io.times import parse_time
from tcam.types import Row
from tcam.video.header import read_header
from tcam.video.isolated import DecoderProcess


def lacks_header(video: Row) -> bool:
    """Releases 1 and 2 kept neither a file's tags nor its number of streams, nor its scene."""
    return video["status"] == "ok" and video["n_streams"] is None


def with_header(index: Index, video: Row, settings: Settings, decoder: DecoderProcess) -> Row:
    """Takes a row whose file is unchanged. One that cannot be read now is left for a later run."""
    with suppress(BadVideoError, UnreadableError):
        [header] = decoder.stream(settings.decode_timeout_s, read_header, video["uri"], 0)
        row = video | asdict(header) | {"stream": 0} | read_scene(index.file_of, video)
        # Release 1 did not say where a time came from, and read every tag as UTC.
        if header.time_tag and not row["recorded_at_from"] and row["recorded_at"] == parse_time(header.time_tag):
            row["recorded_at_from"] = "tag"
        return row
    return video
