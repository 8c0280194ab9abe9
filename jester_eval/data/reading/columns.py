"""Reading a column's cells as text, as ids or as numbers."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats, Ints

NOT_RATED = ("", "na", "n/a", "#n/a", "nan", "null")
_NUMBER = r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]+)?"
_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}"


def cell_text(value: Any) -> str:
    """Return a cell as one would type it. The number 7.0 is `7`, a list is `a|b`, and a null is empty."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip().replace("\N{NO-BREAK SPACE}", " "))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace").strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(cell_text, value))
    return "" if pd.isna(value) is True else str(value)


def folded(text: str) -> str:
    """Return a form of the text in which letter case and the width of letters make no difference."""
    return unicodedata.normalize("NFKC", text).casefold()


def arrow_column(cells: Any) -> pa.ChunkedArray:
    """Convert a column to Arrow. Numbers and dates keep their type, and everything else becomes text.

    A column of mixed types becomes text too, since Arrow would read True as 1 beside a 2.
    """
    cells = np.asarray(cells) if isinstance(getattr(cells, "dtype", None), pd.SparseDtype) else cells
    with suppress(pa.ArrowException, OverflowError):
        if not pd.api.types.infer_dtype(cells).startswith("mixed"):
            column = pa.chunked_array(pa.array(cells, from_pandas=True))
            kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
            stays = kind == pa.large_string() or (pa.types.is_primitive(kind) and kind != pa.null())
            return column.cast(kind if stays else pa.string())
    return pa.chunked_array([map(cell_text, cells)], pa.string())


def encoded(column: pa.ChunkedArray) -> tuple[Ints, pa.Array]:
    """Return each cell's position among the distinct values, and those values. A null counts as a value."""
    whole = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    return whole.indices.to_numpy(), whole.dictionary


def labels(texts: Sequence[str] | np.ndarray, codes: Ints) -> pd.Categorical:
    """Return `texts[codes]` as a Categorical. The same text may come several times in `texts`."""
    merged, distinct = pd.factorize(np.array(texts, dtype=object))
    codes = codes if len(distinct) == len(texts) else merged[codes]
    return pd.Categorical.from_codes(codes, pd.Index(distinct, dtype=object), validate=False)


def numbers(
    columns: list[pa.ChunkedArray], markers: Sequence[str] = (), decimal_comma: bool = False, yes_and_no: bool = False
) -> Floats:
    """Read the columns, one after the other, as numbers.

    A cell that is empty or holds one of the `markers` gives NaN, and one that holds no number gives infinity. With
    `yes_and_no`, words such as true and false give 1 and 0.
    """
    chunks = [chunk for column in columns for chunk in column.chunks]
    # A float32's 3.7 would become 3.7000000477, so it is read through its text.
    chunks = [chunk.cast(pa.string()) if chunk.type == pa.float32() else chunk for chunk in chunks]
    values: Floats = np.empty(sum(map(len, chunks)))
    try:
        for chunk, end in zip(chunks, accumulate(map(len, chunks)), strict=True):
            values[end - len(chunk) : end] = chunk.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        values = text_numbers(
            pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks]), markers, decimal_comma, yes_and_no
        )
    for marker in filter(np.isfinite, text_numbers(markers) if markers else ()):
        values[values == marker] = np.nan
    return values


def text_numbers(
    cells: Any, markers: Sequence[str] = (), decimal_comma: bool = True, yes_and_no: bool = False
) -> Floats:
    """Read texts as `numbers` does, allowing for decimal commas and typographic minus signs."""
    codes, distinct = encoded(cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells], pa.string()))
    texts = pd.Series(distinct, dtype=pd.ArrowDtype(pa.string())).fillna("").str.strip().str.lower()
    values = np.where(texts.isin([*NOT_RATED, *map(str.lower, markers)]), np.nan, np.inf)
    if yes_and_no:
        values[texts.isin(["true", "yes"]) & np.isinf(values)] = 1
        values[texts.isin(["false", "no"]) & np.isinf(values)] = 0
    texts = texts.str.replace("\N{MINUS SIGN}", "-")
    valid, comma, grouped = texts.str.fullmatch(_NUMBER), texts.str.contains(","), texts.str.fullmatch(_THOUSANDS)
    # 1,250 may be a thousand or a fraction. It is a number only if its mark is the one that the column's decimals use.
    decimal_comma = (valid & comma & (decimal_comma | ~grouped)).any()
    valid &= ~grouped | (comma == decimal_comma)
    values[valid] = texts[valid].str.replace(",", ".").astype("double[pyarrow]")
    return values[codes]
