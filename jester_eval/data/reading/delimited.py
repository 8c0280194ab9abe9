"""Delimited text. A plain UTF-8 copy with one-character delimiters is made first, which Arrow then parses."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula
from jester_eval.common.memory import require_memory
from jester_eval.common.progress import progress
from jester_eval.data.reading import limits
from jester_eval.data.reading.tables import HEAD_ROWS, Row, Table

# Where two fit equally well the earlier wins: a semicolon file is full of decimal commas.
_DELIMITERS = ("::", "\t", ";", ",", "|")
_STAND_IN = "\x1f"
# The first that decodes wins. A ranking by language would read a few Chinese ids in UTF-8 as Windows-1252.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
_BLOCK = 1 << 22
_QUOTED = r'"[^"]*"'


class Delimited(Table):
    delimiter: str

    def __init__(
        self, name: str, path: Path, scratch: Path, fewest_columns: int, delimiter: str | None, encoding: str | None
    ) -> None:
        self.name, self._copy = name, scratch / "text"
        self._line_count, self._first_lines = 0, np.empty(0, dtype=np.int64)
        declared, encoding = encoding, encoding or _encoding(path, name)
        if encoding == "cp1252" and not declared:
            self.notes = (f"{name} is not UTF-8, and was read as Windows-1252. data.encoding names another.",)
        try:
            self._write_copy(path, encoding, delimiter, fewest_columns)
        except UnicodeError:
            raise UserError(f"{name} is not all {encoding} text. Save it as UTF-8, or set data.encoding.") from None
        filled = (Row(number, self.as_cells(row)) for number, (_, row) in enumerate(self._records()) if _filled(row))
        rows = list(islice(filled, HEAD_ROWS))
        self._lengths = Counter(len(row.cells) for row in rows)
        self._set_head(self._with_row_names(rows))

    def place(self, row: int) -> str:
        return f"line {self._first_lines[row] if row < len(self._first_lines) else row + 1}"

    def as_cells(self, cells: list[str]) -> list[str]:
        return super().as_typed(cells)

    def as_typed(self, cells: list[Any]) -> list[str]:
        """Quotes after padding are removed. So are guards against formulas, if every such id has one."""
        texts = self.as_cells([_unquoted(cell) if cell and cell[0] == " " else cell for cell in cells])
        risky = [text for text in texts if escape_formula(text) != text]
        if risky and all(text.startswith("'") for text in risky):
            return [text[1:] if escape_formula(text) != text else text for text in texts]
        return texts

    def read(self, columns: Sequence[int], start: int, needed: int = 0) -> list[pa.ChunkedArray]:
        size = self._copy.stat().st_size * len(columns) / self.width
        require_memory(size + 4 * self._line_count * len(columns), f"Reading {self.name}", "Use a part of it.")
        width = max(self._lengths.most_common(1)[0][0], 1)
        uneven: dict[int, str] = {}

        def set_aside(row: Any) -> str:
            uneven[row.number - 1] = row.text
            return "skip"

        names = [str(column) for column in columns]
        table = pyarrow.csv.read_csv(
            pa.OSFile(str(self._copy)),
            pyarrow.csv.ReadOptions(
                column_names=[str(column) for column in range(width)],
                use_threads=False,  # With threads, Arrow does not number the uneven rows.
                block_size=min(max(limits.MAX_LINE, 4000 * width), 1 << 28),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=list(dict.fromkeys(names)),
                include_missing_columns=True,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        if table.num_rows + len(uneven) != self._line_count:
            # Some cells span lines. If a stray quote is the cause, it has swallowed rows.
            self._first_lines = np.fromiter((line for line, _ in self._records(strict=True)), dtype=np.int64)
        table = table[start - sum(number < start for number in uneven) :]
        uneven = {number: text for number, text in uneven.items() if number >= start}
        if uneven:
            table = self._with_uneven(table, uneven, start, needed)
        return [table[name] for name in names]

    def _with_uneven(self, table: pa.Table, uneven: dict[int, str], start: int, needed: int) -> pa.Table:
        """Put back the rows that have more or fewer cells than most."""
        positions = [int(name) for name in table.column_names]
        cells: list[list[str | None]] = [[] for _ in positions]
        width = max(column for row in self.head for column, cell in enumerate(row.cells) if cell) + 1
        for number, text in uneven.items():
            row: list[str] = next(self._reader([text]), [])
            if _filled(row[width:]) or (len(row) < needed and _filled(row)):
                raise uneven_row(self, number, len(row), width)
            for column, position in zip(cells, positions, strict=True):
                column.append(row[position] or None if position < len(row) else None)
        is_uneven = np.zeros(table.num_rows + len(uneven), dtype=bool)
        is_uneven[np.array(list(uneven)) - start] = True
        order = np.where(is_uneven, table.num_rows + np.cumsum(is_uneven), np.cumsum(~is_uneven)) - 1
        return pa.concat_tables([table, pa.table(cells, schema=table.schema)]).take(order)

    def _write_copy(self, path: Path, encoding: str, delimiter: str | None, fewest_columns: int) -> None:
        with path.open(encoding=encoding) as source, self._copy.open("w", encoding="utf-8", newline="") as copy:
            self.delimiter = ","
            for block in progress(iter(lambda: source.read(_BLOCK), ""), "reading", path.stat().st_size // _BLOCK + 1):
                rest = source.readline(limits.MAX_LINE)
                limits.require_within(len(rest), limits.MAX_LINE - 1, "characters in a line", self.name)
                block = (block + rest).replace("\ufeff", "").removesuffix("\x1a")
                if "\0" in block:
                    raise _no_table(self.name)
                delimiter = delimiter or _sniff(block, fewest_columns)
                self.delimiter = delimiter if len(delimiter.encode()) == 1 else _STAND_IN
                block = _single_spaced(block) if delimiter == " " else block.replace(delimiter, self.delimiter)
                block += "" if block.endswith("\n") else "\n"
                self._line_count += block.count("\n")
                limits.require_within(self._line_count, limits.MAX_ROWS, "rows", self.name)
                copy.write(block)

    def _reader(self, lines: Any, strict: bool = False) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.delimiter != " ", strict=strict)

    def _records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row, with the line on which it starts."""
        with self._copy.open(encoding="utf-8", newline="\n") as file:
            reader, line = self._reader(file, strict), 1
            try:
                for row in reader:
                    yield line, row
                    line = reader.line_num + 1
            except csv.Error:
                raise UserError(f"A quote on line {line} of {self.name} is never closed. Close or remove it.") from None

    def _with_row_names(self, rows: list[Row]) -> list[Row]:
        """R's write.table gives the column of row names no header cell, so the header sits one cell too far left."""
        if len(rows) < 3 or any(len(row.cells) != len(rows[0].cells) + 1 or not row.cells[-1] for row in rows[1:]):
            return rows
        names = [row.cells[0] for row in rows[1:]]
        with self._copy.open(encoding="utf-8") as file:
            quoted = next(islice(file, rows[1].number, None)).startswith('"')
        if names == [str(number + 1) for number in range(len(names))] or (quoted and len(set(names)) == len(names)):
            return [Row(rows[0].number, ["", *rows[0].cells]), *rows[1:]]
        return rows


def uneven_row(table: Table, row: int, found: int, expected: int) -> UserError:
    return UserError(
        f"In {table.name}, the number of cells on {table.place(row)} is {found}, where the table has {expected}. "
        "Mend or delete it; a cell that holds the delimiter, such as a decimal comma, needs quotes."
    )


def _no_table(name: str) -> UserError:
    return UserError(
        f"{name} is not delimited text, Excel, Parquet or .rda. If it is text, save it as UTF-8 or set data.encoding."
    )


def _encoding(path: Path, name: str) -> str:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(_BLOCK) + file.readline(_BLOCK), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    # A sample of UTF-16 ends half way through a line end, unless its length is a multiple of 4.
    sample = sample[: len(sample) // 4 * 4] if b"\0" in sample else sample
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not matches:
        raise _no_table(name)
    return min((match.encoding for match in matches), key=_ENCODINGS.index)


def _sniff(block: str, fewest_columns: int) -> str:
    """The delimiter that gives the most lines enough cells. Spaces occur in any text, so they must win by far."""
    lines = re.sub(_QUOTED, "q", block[: 1 << 20]).strip().split("\n")[:HEAD_ROWS]
    for cells in range(fewest_columns, 1, -1):
        fits = {delimiter: sum(line.count(delimiter) >= cells - 1 for line in lines) for delimiter in _DELIMITERS}
        fits[" "] = sum(len(line.split()) >= cells for line in lines) // 2
        if fits[best := max(fits, key=fits.__getitem__)]:
            return best
    return ","


def _single_spaced(block: str) -> str:
    if "  " in block or "\t" in block:
        block = re.sub(rf"({_QUOTED})|[ \t]+", lambda match: match[1] or " ", block)
    return block.replace("\n ", "\n").replace(" \n", "\n").strip(" ")


def _unquoted(cell: str) -> str:
    text = cell.strip()
    return text[1:-1].replace('""', '"') if len(text) > 1 and text[0] == text[-1] == '"' else text


def _filled(cells: list[str]) -> bool:
    return any(map(str.strip, cells))
