"""Reading a column's cells as ids or as numbers."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Bools, Floats, Ints

NOT_RATED = ("", "na", "n/a", "#n/a", "nan", "null")
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?$"
_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_SAMPLE = 50_000
_MINUS = "\N{MINUS SIGN}"


@dataclass(frozen=True)
class Labels:
    """A column of ids, as positions in a list of distinct names."""

    codes: Ints
    names: list[str]

    def __getitem__(self, row: int) -> str:
        return self.names[self.codes[row]]

    def take(self, rows: Ints | Bools | slice) -> "Labels":
        return Labels(self.codes[rows], self.names)

    def is_empty(self) -> Bools:
        return self.codes == (self.names.index("") if "" in self.names else -1)

    def compact(self) -> "Labels":
        """Without the names that no row has."""
        used = np.zeros(len(self.names), dtype=bool)
        used[self.codes] = True
        if used.all():
            return self
        codes = (np.cumsum(used, dtype=np.int32) - 1)[self.codes]
        return Labels(codes, [name for name, keep in zip(self.names, used, strict=True) if keep])


def cell_text(value: Any) -> str:
    """A cell as it would be typed: the number 7.0 is `7`, and a null is empty."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip().replace("\N{NO-BREAK SPACE}", " "))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    return "" if pd.isna(value) is True else str(value)


@lru_cache(maxsize=4096)
def cell_number(text: str) -> float | None:
    """A lenient reading of one cell, for telling layouts apart."""
    text = text.lower().replace(",", ".").replace(_MINUS, "-")
    return float(text) if re.match(_NUMBER, text) else None


def encoded(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Each cell's position among the distinct values, and those values. A null is one of them."""
    whole = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    return whole.indices.to_numpy(), whole.dictionary


def labels(texts: list[str], codes: Ints) -> Labels:
    """Equal texts get one code."""
    numbers: dict[str, int] = {}
    merged = np.array([numbers.setdefault(text, len(numbers)) for text in texts], dtype=np.int32)
    return Labels(codes if len(numbers) == len(texts) else merged[codes], list(numbers))


def is_plain_number(kind: pa.DataType) -> bool:
    """float32 is not: its 3.7 would become 3.7000000477, so it is read through its text."""
    return pa.types.is_integer(kind) or pa.types.is_float64(kind)


def numbers(column: pa.ChunkedArray, markers: list[str], decimal_comma: bool) -> Floats:
    """NaN stands for "not rated", and infinity for any other cell that is no number."""
    column = column if is_plain_number(column.type) else column.cast(pa.string())
    values = None
    # Ratings take few values, and reading each of those once is quicker.
    if is_plain_number(column.type) or len(column[:_SAMPLE].unique()) > _SAMPLE / 10:
        with suppress(pa.ArrowInvalid):
            values = np.require(column.cast(pa.float64(), safe=False).to_numpy(), requirements="W")
    if values is None:
        codes, distinct = encoded(column)
        values = _typed_numbers(distinct, markers, decimal_comma)[codes]
    for marker in {*map(cell_number, markers)} - {None}:
        values[values == marker] = np.nan
    return values


def _typed_numbers(texts: pa.Array, markers: list[str], decimal_comma: bool) -> Floats:
    texts = pc.utf8_lower(pc.utf8_trim_whitespace(pc.replace_substring(texts.fill_null(""), '"', "")))
    blank = _flags(pc.is_in(texts, pa.array([*NOT_RATED, *(marker.lower() for marker in markers)])))
    texts = pc.replace_substring(texts, _MINUS, "-")
    pointed = pc.replace_substring(texts, ",", ".")
    valid, comma, grouped = (
        _flags(pc.match_substring_regex(cells, pattern))
        for cells, pattern in ((pointed, _NUMBER), (texts, ","), (texts, _THOUSANDS))
    )
    # 1,250 is a decimal only where the column's commas are; 1.250 then is not.
    decimal_comma = bool((valid & comma & (decimal_comma | ~grouped)).any())
    valid &= ~grouped | (comma == decimal_comma)
    values = np.where(blank, np.nan, np.inf)
    values[valid] = pointed.filter(valid).cast(pa.float64()).to_numpy()
    return values


def _flags(array: pa.Array) -> Bools:
    return array.to_numpy(zero_copy_only=False)
