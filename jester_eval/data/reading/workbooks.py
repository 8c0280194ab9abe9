"""Excel and OpenDocument workbooks."""

import posixpath
import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.memory import require_memory
from jester_eval.data.reading import limits
from jester_eval.data.reading.archives import ZIP, signature
from jester_eval.data.reading.tables import Grid, Table


def workbook_table(name: str, path: Path, sheet: str | None, setting: str, fewest_columns: int) -> Table:
    """The named sheet, or the only visible one that is large enough to be the table."""
    if zipped := signature(path).startswith(ZIP):
        _check_size(name, path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise UserError(f"{name} has no sheet named '{sheet}'. {suggest(sheet, book.sheet_names)}")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [sheet] if sheet else [one.name for one in book.sheets_metadata if (one.typ, one.visible) == shown]
        sheets = [one for title in titles if (one := book.get_sheet_by_name(title, load_merged_cells=False)).height]
        sheets = [one for one in sheets if one.width >= fewest_columns and one.height > 1] or sheets
        if len(sheets) > 1:
            listed = ", ".join(one.name for one in sheets)
            raise UserError(f"{name} has several sheets ({listed}). Name one with {setting}=NAME.")
        rows: list[list[Any]] = sheets[0].to_python(skip_empty_area=False) if sheets else []
        if rows and zipped:
            _restore_errors(path, sheets[0].name, rows)
    return Grid(name, rows)


def _restore_errors(path: Path, sheet: str, rows: list[list[Any]]) -> None:
    """calamine gives a cell such as #DIV/0! as an empty one, which would pass for "not rated"."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book, links = (fromstring(archive.read(part)) for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"))
        entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
        link_id = next(value for key, value in entry.items() if key.endswith("}id"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
        cells = archive.read(posixpath.join("xl", target).lstrip("/"))
    if b't="e"' in cells:
        for column, row, error in re.findall(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>.*?<v>(.*?)</v>', cells):
            rows[int(row) - 1][_column_number(column) - 1] = error.decode()


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _check_size(name: str, path: Path) -> None:
    """A sheet is held as a full rectangle, which one stray cell can make enormous."""
    with zipfile.ZipFile(path) as archive:
        for part in archive.namelist():
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                cells = int(corner[2]) * _column_number(corner[1])
                limits.require_within(cells, limits.MAX_SHEET_CELLS, "cells in a sheet, empty ones included", name)
                require_memory(80 * cells, f"Reading {name}", "Save it as CSV.")
