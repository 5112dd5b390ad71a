"""Writes findings in the formats of other tools, draws them on videos, and builds the report."""

from collections.abc import Callable

from tcam.export.captions import write_captions
from tcam.export.coco import write_coco
from tcam.export.cuts import write_cuts
from tcam.export.mot import write_mot
from tcam.export.sheet import write_sheet
from tcam.export.task import Task
from tcam.export.video_text import write_video_text

# Each returns the files that it has written.
EXPORTERS: dict[str, Callable[[Task], list[str]]] = {
    "vtt": write_captions,
    "coco": write_coco,
    "csv": write_sheet,
    "clips": write_cuts,
    "mot": write_mot,
    "video-text": write_video_text,
}
