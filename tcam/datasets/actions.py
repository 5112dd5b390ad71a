"""Labelled actions: a folder of clips for each, or a CSV file of spans."""

import math
import re
from dataclasses import dataclass

from tcam.archive.listing import list_archive, named_video
from tcam.datasets.catalogue import TABLES_FOLDER
from tcam.datasets.labels import refusal
from tcam.errors import UsageError
from tcam.io.spreadsheet import Sheet, read_number
from tcam.io.storage import exists, is_folder, listed_location
from tcam.text.sentences import tidy

SPANS = "spans.csv"
TIMES = ("start_s", "end_s")
MAX_ACTIONS = 1000


@dataclass(frozen=True, order=True)
class LabelledSpan:
    uri: str
    label: str
    start_s: float = 0.0
    end_s: float = math.inf


def read_spans(root: str, split: str) -> list[LabelledSpan]:
    """`root` may have a folder or a CSV file for each split. If not, all of it is read."""
    if not is_folder(root):
        spans = _from_sheet(root)
    elif sheet := next((uri for name in (f"{split}.csv", SPANS) if exists(uri := f"{root}/{name}")), None):
        spans = _from_sheet(sheet)
    elif exists(f"{root}/{split}"):
        return read_spans(f"{root}/{split}", split)
    elif other := next((name for name in ("train", "test", "train.csv", "test.csv") if exists(f"{root}/{name}")), None):
        raise UsageError(f"{root} has {other}, but no split {split!r}. Name another with --split.")
    else:
        spans = _from_folders(root)
    if not 0 < (count := len({span.label for span in spans})) <= MAX_ACTIONS:
        raise UsageError(f"{root} has {count:,} actions. A data set holds from 1 to {MAX_ACTIONS:,}.")
    return sorted(set(spans))


def _label(name: str) -> str:
    """As a folder may spell it: "kick_ball" or "KickBall"."""
    return tidy(re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name))


def _from_folders(root: str) -> list[LabelledSpan]:
    videos = list_archive(root, index=f"{root}/{TABLES_FOLDER}").videos
    if loose := [video.path for video in videos if "/" not in video.path]:
        raise UsageError(
            f"{root}/{loose[0]} is in no action's folder. Put it in one, such as waving/, or label it in {SPANS}."
        )
    return [LabelledSpan(video.uri, _label(video.path.partition("/")[0])) for video in videos]


def _from_sheet(uri: str) -> list[LabelledSpan]:
    sheet, spans = Sheet.at(uri, ["video"], ("action", *TIMES)), []
    columns = sheet.columns(("video", "action", *TIMES, "start", "end"))
    if "action" not in columns or {"start", "end"} & set(columns):
        raise UsageError(f"{uri} needs the columns video and action, and for spans start_s and end_s, in seconds.")
    for place, cells in sheet.records():
        if not (cells["video"] and _label(cells["action"])):
            raise UsageError(f"{place}, has no {'action' if cells['video'] else 'video'}.")
        times_s = {name: read_number(place, cells, name) for name in TIMES if any(map(cells.get, TIMES))}
        span = LabelledSpan(listed_location(cells["video"], uri.rpartition("/")[0]), _label(cells["action"]), **times_s)
        if not 0 <= span.start_s < span.end_s:
            raise UsageError(f"{place}: start_s has to be 0 or more, and end_s above it.")
        spans.append(span)
    if missing := [each for each in sorted({span.uri for span in spans}) if named_video(uri, each).problem]:
        raise refusal(uri, [f"the video {each} is missing" for each in missing])
    return spans
