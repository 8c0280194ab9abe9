"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jester_eval.common.errors import UserError, suggest
from jester_eval.common.memory import require_memory
from jester_eval.data.reading import limits
from jester_eval.data.reading.archives import ZIP, signature
from jester_eval.data.reading.tables import Grid, Table


def workbook_table(name: str, path: Path, sheet: str | None, setting: str, fewest_columns: int) -> Table:
    """The named sheet, or the only visible one that is large enough to be the table."""
    if signature(path).startswith(ZIP):
        _check_size(name, path)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise UserError(f"{name} has no sheet named '{sheet}'. {suggest(sheet, book.sheet_names)}")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        titles = [sheet] if sheet else [one.name for one in book.sheets_metadata if (one.typ, one.visible) == shown]
        sheets = [one for one in map(book.get_sheet_by_name, titles) if one.height]
        sheets = [one for one in sheets if one.width >= fewest_columns and one.height > 1] or sheets
        if len(sheets) > 1:
            listed = ", ".join(one.name for one in sheets)
            raise UserError(f"{name} has several sheets ({listed}). Name one with {setting}=NAME.")
        return Grid(name, sheets[0].to_python(skip_empty_area=False) if sheets else [])


def _check_size(name: str, path: Path) -> None:
    """A sheet is held as a full rectangle, which one stray cell can make enormous."""
    with zipfile.ZipFile(path) as archive:
        for part in archive.namelist():
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                cells = int(corner[2]) * sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.require_within(cells, limits.MAX_SHEET_CELLS, "cells in a sheet, empty ones included", name)
                require_memory(80 * cells, f"Reading {name}", "Save it as CSV.")
