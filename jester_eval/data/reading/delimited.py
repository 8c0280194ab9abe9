"""Reading CSV files and other delimited text. Arrow does the parsing."""

import re
from collections import defaultdict
from contextlib import suppress
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from jester_eval.common.errors import UserError
from jester_eval.data.reading import limits
from jester_eval.data.reading.tables import HEAD_ROWS, Table, arrow_file, extent

UNUSED_DELIMITER = "\x1f"
# Where two fit equally well the earlier wins: a semicolon file is full of decimal commas.
_DELIMITERS = ("::", "\t", ";", ",", "|")
_QUOTED = r'"[^"]*"'
_SAMPLE = 1 << 20
_MANY_LENGTHS = 50
SEQUENCES = "If each line holds a user and then their items, set data.layout=sequences."


def delimited_table(name: str, text: str, fewest_columns: int, delimiter: str | None) -> Table:
    """Cut a text, whose lines all end in a line feed, into cells. The delimiter is guessed if it is not given."""
    delimiter = delimiter or _delimiter(_first_lines(text), fewest_columns)
    if len(delimiter.encode()) > 1:
        text, delimiter = text.replace(delimiter, UNUSED_DELIMITER), UNUSED_DELIMITER
    text = _without_padding(text, delimiter)
    width, lines = mode(line.count(delimiter) + 1 for line in _first_lines(text)), text.count("\n")
    limits.require_size(lines, len(text) / lines + 4 * width, name)
    with suppress(pa.ArrowInvalid):
        if len(cells := _parse(text, delimiter, width)) == lines:
            return Table(name, cells.columns, delimiter=delimiter)
    table = _uneven_table(name, text, delimiter, width)
    return _uneven_table(name, delimiter + text, delimiter, width) if _lacks_corner(table, text) else table


def table_of_lines(name: str, text: str, delimiter: str | None) -> Table:
    """Return the lines as one column, without cutting them into cells."""
    lines = pa.chunked_array([text.split("\n")[:-1]], pa.large_string())
    return Table(name, [lines], delimiter=delimiter or UNUSED_DELIMITER)


def _first_lines(text: str) -> list[str]:
    """Return the first lines that are not empty, with each quoted cell replaced by a letter."""
    return [*filter(None, re.sub(_QUOTED, "q", text[:_SAMPLE]).split("\n"))][:HEAD_ROWS] or [""]


def _delimiter(lines: list[str], fewest_columns: int) -> str:
    """Return the delimiter that gives the most lines enough cells. Spaces occur in any text, so they count half."""
    for cells in range(fewest_columns, 1, -1):
        fits = {delimiter: sum(line.count(delimiter) >= cells - 1 for line in lines) for delimiter in _DELIMITERS}
        fits[" "] = sum(len(line.split()) >= cells for line in lines) // 2
        if fits[best := max(fits, key=fits.__getitem__)]:
            return best
    return " " if len(lines) == 1 and " " in lines[0].strip() else ","


def _without_padding(text: str, delimiter: str) -> str:
    """Remove the spaces that align cells. Arrow would take each for a delimiter, or miss a quote that follows one."""
    if delimiter == " ":
        if "  " in text or "\t" in text:
            text = re.sub(rf"({_QUOTED})|[ \t]+", lambda match: match[1] or " ", text)
        return text.replace("\n ", "\n").replace(" \n", "\n").lstrip(" ")
    if '"' in text and " " in text and ' "' in text:  # Looking for one character is far quicker.
        # Both alternatives start with a plain character, so the search can skip all others.
        padding = rf' (?<![^{re.escape(delimiter)}\n] ) *(?=")'
        return re.sub(f"{_QUOTED}|{padding}", lambda match: match[0].lstrip(" "), text)
    return text


def _parse(text: str, delimiter: str, width: int, on_uneven_row: Any = None) -> pa.Table:
    """Parse the rows that have `width` cells. Any other row goes to `on_uneven_row`, or else raises an error."""
    names = [str(column) for column in range(width)]
    careful = on_uneven_row is not None  # With threads, Arrow does not number the uneven rows.
    block = min(max(limits.MAX_LINE if careful else _SAMPLE, 4000 * width), 1 << 28)
    return csv.read_csv(
        arrow_file(text),
        csv.ReadOptions(column_names=names, block_size=block, use_threads=not careful),
        csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=careful, ignore_empty_lines=False, invalid_row_handler=on_uneven_row
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True),
    )


def _uneven_table(name: str, text: str, delimiter: str, width: int) -> Table:
    """Parse a text whose rows differ in length, or whose cells span lines.

    Arrow reads rows of one length at a time, so each length takes a call, and the rows are then put back in order.
    """
    edge = re.escape(delimiter) + "\n"
    for cell in re.finditer(rf'"(?<![^{edge}]")((?:[^"]++|"")*+)(" *[{edge}])?', text):
        if not cell[2] and "\n" in cell[1]:  # It would swallow the rows up to the next quote.
            line = text.count("\n", 0, cell.start()) + 1
            raise UserError(f"A quote on line {line} of {name} is never closed. Close or remove it.")
    others: dict[int, dict[int, str]] = defaultdict(dict)

    def set_aside(row: Any) -> str:
        others[row.actual_columns][row.number - 1] = row.text + "\n"
        return "skip"

    groups = {width: _parse(text, delimiter, width, set_aside)}
    lengths = np.full(len(groups[width]) + sum(map(len, others.values())), width)
    longest = max([width, *others])
    if len(others) > _MANY_LENGTHS and 10 * width < longest:  # A grid for such lines would be huge, and nearly empty.
        raise UserError(f"The lines of {name} have from {min([width, *others])} to {longest:,} cells. {SEQUENCES}")
    limits.require_size(len(lengths), 4 * longest, name)
    for length, rows in others.items():
        groups[length], lengths[list(rows)] = _parse("".join(rows.values()), delimiter, length, set_aside), length
    cells = pa.concat_tables([groups[length] for length in sorted(groups)], promote_options="default")
    cells = cells.take(np.argsort(np.argsort(lengths, kind="stable"), kind="stable"))
    spans = sum(pc.count_substring(column, "\n").fill_null(0).to_numpy() for column in cells.columns) + 1
    return Table(name, cells.columns, delimiter=delimiter, lines=np.cumsum(spans) - spans + 1, lengths=lengths)


def _lacks_corner(table: Table, text: str) -> bool:
    """Whether the header has no cell for a first column of row names, which is how R's write.table writes."""
    header, *rows = table.head.values()
    names = [row[0] for row in rows]
    quoted = text.startswith('"', text.find("\n") + 1) and len(set(names)) == len(names)
    counted = names == [str(number + 1) for number in range(len(names))]
    return len(rows) > 1 and 0 in table.head and (quoted or counted) and {*map(extent, rows)} == {extent(header) + 1}
