"""Findings in the formats of other tools, drawn on videos, and as a report."""

from collections.abc import Callable

from tcam.export.captions import write_captions
from tcam.export.coco import write_coco
from tcam.export.cuts import write_cuts
from tcam.export.mot import write_mot
from tcam.export.sheet import write_sheet
from tcam.export.targets import Targets
from tcam.query.selection import Selection

# Each takes where to write, what it may not write over, and a function that counts the videos done.
# It returns the files that it wrote.
Exporter = Callable[[Selection, str, Targets, Callable[[float], None]], list[str]]

EXPORTERS: dict[str, Exporter] = {
    "vtt": write_captions,
    "coco": write_coco,
    "csv": write_sheet,
    "clips": write_cuts,
    "mot": write_mot,
}
