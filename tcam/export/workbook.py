"""Writes a count as an Excel workbook, with a sheet for each view of each camera."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from itertools import count
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell, WriteOnlyCell
from openpyxl.drawing.image import Image
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._write_only import WriteOnlyWorksheet

from tcam.errors import UsageError
from tcam.export.layouts import draw_layout
from tcam.export.survey_tables import SurveyTables, Table
from tcam.index.reader import Index
from tcam.query.counts.counting import Counts
from tcam.query.counts.intervals import clock_times
from tcam.query.counts.peaks import QUARTER_S
from tcam.query.counts.totals import Site
from tcam.types import Row

MAX_SHEETS = 100
MAX_INTERVALS = 100_000  # of all cameras' areas together
MAX_COLUMNS = 16_384  # Excel's own limits
MAX_TITLE_CHARACTERS = 31
PICTURE_PX = (720, 480)  # at most
ROW_PX = 20
COLUMN_WIDTH = 19
COLUMNS_WIDENED = 100

_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_A_TITLE = re.compile(r"[\[\]:*?/\\'\s]")
_LARGE = Font(bold=True, size=16)
_MEDIUM = Font(bold=True, size=13)
_BOLD = Font(bold=True)
_HEADING_FILL = PatternFill("solid", fgColor="DDE6F0")
_RULE = Border(top=Side("thin", color="9AA7B5"))
_LEFT = Alignment(horizontal="left")


def make_workbook(index: Index, counts: Counts, where: str | None = None) -> bytes:
    """Makes the workbook of a count: totals, the peak hour, movements, intervals and a picture of the lines.

    Args:
        index: The index that was counted.
        counts: A count that was made with movements. If it has no intervals, quarters of an hour are used.
        where: The count's condition, which the sheets state.

    Returns:
        The content of an .xlsx file.

    Example:
        with counted(index, areas, "15m", None, with_movements=True) as counts:
            Path("survey.xlsx").write_bytes(make_workbook(index, counts))
    """
    _require_within_limits(counts)
    tables = SurveyTables(counts)
    videos = index.videos_by_id(site.video_id for site in counts.sites)
    workbook = Workbook(write_only=True)
    workbook.properties.creator = "TCAM"
    for site, title in zip(counts.sites, _titles(counts.sites), strict=True):
        sheet = _Sheet(workbook.create_sheet(title))
        sheet.add_heading(site.name, _facts(site, counts.zone, where))
        sheet.add_picture(draw_layout(index, videos[site.video_id], site.camera, site.areas))
        for table in tables.of(site):
            sheet.add_table(table)
    file = BytesIO()
    workbook.save(file)
    return file.getvalue()


def _require_within_limits(counts: Counts) -> None:
    if not counts.sites:
        raise UsageError("There is no footage to count in, so there is no workbook to write.")
    if len(counts.sites) > MAX_SHEETS:
        raise UsageError(
            f"A workbook has up to {MAX_SHEETS} cameras, and this would have {len(counts.sites):,}. "
            "Choose cameras with --where, or write CSV."
        )
    length_s = counts.intervals.length_s if counts.intervals else QUARTER_S
    n_intervals = sum(len(site.areas) * site.footage_s / length_s for site in counts.sites if site.has_clock)
    if n_intervals > MAX_INTERVALS:
        raise UsageError(
            f"A workbook has up to {MAX_INTERVALS:,} intervals, and this would have {n_intervals:,.0f}. "
            "Choose longer ones, or write CSV."
        )


def _titles(sites: list[Site]) -> Iterator[str]:
    """Yields a name that Excel allows for each sheet. Of a long path it keeps the end."""
    taken = {"history"}  # Excel keeps that name for itself
    for site in sites:
        name = _NOT_IN_A_TITLE.sub(" ", _NOT_IN_XML.sub(" ", site.name))
        for number in count(1):
            suffix = f" ({number})" if number > 1 else ""
            title = name
            while len((title + suffix).encode("utf-16-le")) > 2 * MAX_TITLE_CHARACTERS:  # as Excel counts
                title = title[1:]
            title = (title.strip() or "camera") + suffix
            if title.casefold() not in taken:
                break
        taken.add(title.casefold())
        yield title


def _facts(site: Site, zone: str, where: str | None) -> Row:
    facts: Row = {}
    if site.has_clock:
        first, last = clock_times(pd.Series([site.spans_s.min(), site.spans_s.max()]), zone)
        facts = {"From": first, "To": last, "Time zone": zone}
    facts["Footage (s)"] = round(site.footage_s, 3)
    if where:
        facts["Only where"] = where
    return facts


class _Sheet:
    """Writes a sheet from the top down."""

    def __init__(self, sheet: WriteOnlyWorksheet) -> None:
        self._sheet = sheet
        self._n_rows = 0
        sheet.sheet_view.showGridLines = False
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.page_setup.fitToHeight = 0
        sheet.page_setup.orientation = "landscape"
        for number in range(1, COLUMNS_WIDENED + 1):
            sheet.column_dimensions[get_column_letter(number)].width = COLUMN_WIDTH

    def add_heading(self, name: str, facts: Row) -> None:
        self._append([self._cell(name, font=_LARGE)])
        for fact, value in facts.items():
            self._append([self._cell(fact, font=_BOLD), self._cell(value, alignment=_LEFT)])
        self._append([])

    def add_picture(self, jpeg: bytes) -> None:
        image = Image(BytesIO(jpeg))
        scale = min(PICTURE_PX[0] / image.width, PICTURE_PX[1] / image.height)
        image.width = round(scale * image.width)
        image.height = round(scale * image.height)
        self._sheet.add_image(image, f"A{self._n_rows + 1}")
        for _ in range(math.ceil(image.height / ROW_PX) + 1):
            self._append([])

    def add_table(self, table: Table) -> None:
        self._append([self._cell(table.title, font=_MEDIUM)])
        if table.note:
            self._append([self._cell(table.note)])
        for headings in table.headings:
            if len(headings) > MAX_COLUMNS:
                raise UsageError(
                    f"{table.title!r} has more columns than Excel allows. Count fewer areas, or write CSV."
                )
            cells = []
            for heading, value in zip(headings, table.rows[0], strict=True):
                side = "right" if value is None or isinstance(value, int | float) else "left"
                alignment = Alignment(horizontal=side, wrap_text=True)
                cells.append(self._cell(heading, font=_BOLD, fill=_HEADING_FILL, alignment=alignment))
            self._append(cells)
        for number, row in enumerate(table.rows):
            style = {"font": _BOLD, "border": _RULE} if number in table.sums else {}
            self._append([self._cell(value, **style) for value in row])
        self._append([])

    def _append(self, cells: list[Cell]) -> None:
        self._sheet.append(cells)
        self._n_rows += 1

    def _cell(self, value: object, **style: Any) -> Cell:
        if isinstance(value, str):
            cell = WriteOnlyCell(self._sheet, _NOT_IN_XML.sub("\ufffd", value))
            cell.data_type = "s"  # openpyxl would take a text for a formula, or for the name of an error
            cell.number_format = "@"  # so that it stays text when someone edits the cell
        elif isinstance(value, datetime):
            cell = WriteOnlyCell(self._sheet, value.replace(tzinfo=None))  # Excel knows no time zones
            cell.number_format = "yyyy-mm-dd hh:mm:ss"
            cell.alignment = _LEFT
        else:
            cell = WriteOnlyCell(self._sheet, value)
            if isinstance(value, float):
                cell.number_format = "0.00"
        for name, setting in style.items():
            setattr(cell, name, setting)
        return cell
