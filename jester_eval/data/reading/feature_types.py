"""Deciding whether a column of a table of users or items holds numbers, categories or texts."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Floats
from jester_eval.data.features import Features
from jester_eval.data.reading.columns import NOT_RATED, folded, text_numbers
from jester_eval.data.reading.dates import either_order_seconds
from jester_eval.data.reading.headers import plain
from jester_eval.data.reading.texts import plain_text

_TEXT = re.compile(r"text|title|descr|summary|overview|plot|synopsis|^(item|movie|product|book|joke)?name$|^bio$")
_LISTS = re.compile(r"genre|^tags?$|keyword|categor")
_CODES = re.compile(r"(?i:occupation|code$|^(id|isbn\d*|index)$|[\W_]id$)|[a-z]I[dD]$")
_POSTCODES = re.compile(r"^zip|postcode|postalcode|^plz$")
_AMOUNT = re.compile(r"[$€£¥]? ?([-+]?\d(?:[\d.,' ]*\d)?) ?([%$€£]|[A-Za-z]{1,7})?")
_UNKNOWN = {*NOT_RATED, "#div/0!", "#value!", "#ref!", "?", "-", "\\n", "(no genres listed)"}
_FEW_CATEGORIES = 20
_NEARLY_ALL = 0.95


def typed_feature(name: str, cells: list[str], decimal_comma: bool) -> Features | str:
    """Return the column as numbers, categories or texts, or else the reason why it is no feature."""
    cells = ["" if cell.lower() in _UNKNOWN else cell for cell in cells]
    filled, word = pd.Series([*filter(None, cells)], dtype=object), plain(name)
    if filled.empty:
        return "empty"
    if filled.str.match(r"https?://|www\.").mean() > 0.5:
        return "addresses"
    values, n_distinct = _amounts(cells, decimal_comma), filled.nunique()
    is_numeric, has_bars = _are_nearly_all_read(values, len(filled)), filled.str.contains(r"\|").any()
    has_leading_zeros = is_numeric and filled.str.match(r"0\d\d").any()
    is_code = _CODES.search(name) or _POSTCODES.search(word) or has_leading_zeros
    is_text = _TEXT.search(word) and not is_code and (not is_numeric or word == "title")
    is_list = _LISTS.search(word) or (has_bars and not is_text)
    if is_numeric and not (is_code or is_text or (is_list and n_distinct > 2)):
        return Features(numbers={name: np.where(np.isinf(values), np.nan, values)})
    if not (is_numeric or is_text) and np.isfinite(either_order_seconds(filled[:5])).all():
        years = pd.to_datetime(either_order_seconds(cells), unit="s").year.to_numpy(float)
        if _are_nearly_all_read(years, len(filled)):
            return Features(numbers={name: years})
    if is_list:
        lists = ([part.strip(" []'\"") for part in re.split(r"\|" if has_bars else "[,;]", cell)] for cell in cells)
        return _categories(name, lists)
    repeats = n_distinct <= len(filled) * (0.5 if is_code else 0.8)
    is_prose = filled.str.count(r"\s+").median() >= (5 if repeats else 1)
    if is_text or (is_prose and not is_code):
        return Features(texts={name: tuple(map(plain_text, cells))})
    if repeats or (not is_code and n_distinct <= _FEW_CATEGORIES):
        return _categories(name, ([cell] for cell in cells))
    return "codes that seldom repeat"


def years_in_titles(features: Features) -> Features:
    """Return the years that end most titles, as in `Toy Story (1995)`, as a feature. It is empty if they do not."""
    for texts in features.texts.values():
        years = np.array([float(year[1]) if (year := re.search(r"\((\d{4})\)$", text)) else np.nan for text in texts])
        if np.isfinite(years).mean() > 0.5:
            return Features(numbers={"year": years})
    return Features()


def _are_nearly_all_read(values: Floats, n_filled: int) -> bool:
    """Whether all but a few of the filled cells gave a number. Even a short column may have one stray cell."""
    n_read = np.isfinite(values).sum()
    return bool(n_read >= _NEARLY_ALL * n_filled or n_read == n_filled - 1 >= 5)


def _categories(name: str, entries: Iterable[list[str]]) -> Features:
    """Make a column of categories. Those that differ only in letter case are one, under their first spelling."""
    spellings: dict[str, str] = {}
    respelled = ([spellings.setdefault(folded(part), part) for part in entry if part] for entry in entries)
    return Features(categories={name: tuple(tuple(dict.fromkeys(entry)) for entry in respelled)})


def _amounts(cells: list[str], decimal_comma: bool) -> Floats:
    """Read the cells as numbers that may have separators of thousands, a currency, or a unit that they all share."""
    found = [_AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell)) for cell in cells]
    if len({match[2] for match in found if match} - {None}) < 2:
        cells = [match[1] if match else cell for match, cell in zip(found, cells, strict=True)]
    marks = {match[1] for cell in cells if (match := re.search(r"([.,])(\d\d?|\d{4,})$", cell))}
    decimal_comma = marks == {","} or (decimal_comma and not marks)
    thousands = re.compile(rf"(?<=\d)[ '{'.' if decimal_comma else ','}](?=\d{{3}}\b)")
    return text_numbers([thousands.sub("", cell) for cell in cells], [], decimal_comma)
