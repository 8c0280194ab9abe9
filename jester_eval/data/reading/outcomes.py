"""Asking about a column of a log that may tell clicks from non-clicks, such as `label` or `event_type`."""

import re

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import plain
from jester_eval.data.reading.long_columns import LongColumns
from jester_eval.data.reading.remedies import setting
from jester_eval.data.reading.skipping import counted_values

_OUTCOME_NAME = re.compile(r"label|target|outcome|reward|response|^y$|click|like|watch|purchas|bought|conver[ts]")
_KIND_NAME = re.compile(r"event|action|behaviou?r|interaction|activity|feedback|status|^(type|kind)$")
_CIRCUMSTANCE_NAME = re.compile(r"mobile|device|weekend|holiday|promo|discount|coupon|gift|reorder|hour|day|month|year")
_POSITIVE_EVENT = re.compile(r"(page|detail)?view|pv|click|(addto)?cart|purchase|buy|transaction|like|fav|play")
_NEGATIVE_EVENT = re.compile(r"impression|shown|skip|dislike|remove|return|refund|cancel|no[nt]?click|negative")
_MOST_KINDS = 20


def ask_about_outcomes(
    cells: Cells,
    head: Head,
    columns: LongColumns,
    start: int,
    ignored: list[int],
    filtered: list[int],
    amounts: int | None,
) -> None:
    """Refuse a log in which an ignored column looks like an outcome or a kind of event.

    Nothing is asked once the log has an outcome: either `data.keep` names such a column, or the amounts are 0 and 1.
    """
    suspects = {}
    for column in ignored:
        if column != amounts and (values := _outcomes(head, columns, cells.header[column], column, start)) is not None:
            suspects[column] = values
    if not suspects or suspects.keys() & set(filtered):
        return
    if amounts is not None and _is_yes_or_no(head.table.ids(amounts, start).categories):
        return
    column = min(suspects, key=lambda column: not _OUTCOME_NAME.search(plain(cells.header[column])))
    values, name = suspects[column], cells.header[column]
    name = name if name and not set(name) & set("=\n") and cells.header.count(name) == 1 else str(column + 1)
    kinds = list(values.categories)
    raise UserError(
        f"In {cells.name}, column {name} looks like an outcome or a kind of event, so some rows may be no "
        f"interactions. It holds {counted_values(values)}. List the values that count, as in "
        f"{setting(f'keep.{name}', _positive(kinds))}, or keep every row with {setting(f'keep.{name}', kinds)}."
    )


def _outcomes(head: Head, columns: LongColumns, name: str, column: int, start: int) -> pd.Categorical | None:
    """Return the column's cells if they look like outcomes or kinds of event."""
    word, first_values = plain(name), list(set(head.cells[start - head.top :, column]))
    is_named = _OUTCOME_NAME.search(word) or _KIND_NAME.search(word)
    # The first rows rule out most columns, which saves reading them.
    if len(first_values) > _MOST_KINDS or not (is_named or _are_flags(first_values) or _are_events(first_values)):
        return None
    values = head.table.ids(column, start)
    kinds = list(values.categories)
    if not 1 < len(kinds) <= _MOST_KINDS or (
        len(kinds) == 2 and "" in kinds and _only_blank_rows(head, columns, values)
    ):
        return None
    if _are_events(kinds) or (_is_yes_or_no(kinds) and _OUTCOME_NAME.search(word)):
        return values
    if not (is_named or _is_yes_or_no([*filter(None, kinds)])) or _CIRCUMSTANCE_NAME.search(word):
        return None
    # A column that never changes within a user or within an item describes them, as a gender or a genre does.
    varies = all(_varies_within(head.table.ids(ids, start), values) for ids in (columns.user, columns.item))
    return values if varies else None


def _only_blank_rows(head: Head, columns: LongColumns, values: pd.Categorical) -> bool:
    """Whether the column is empty only in rows that name no item, such as blank lines."""
    items = head.table.ids(columns.item, head.table.n_rows - len(values))
    return bool((items[values == ""] == "").all())


def _are_flags(kinds: list[str]) -> bool:
    numbers = text_numbers(kinds, yes_and_no=True)
    return bool((np.isnan(numbers) | np.isin(numbers, (-1, 0, 1))).all())


def _is_yes_or_no(kinds: list[str] | pd.Index) -> bool:
    """Whether some values are 1 or true, and all the others are 0, -1, false or empty."""
    numbers = text_numbers(list(kinds), yes_and_no=True)
    return _are_flags(list(kinds)) and 0 < np.count_nonzero(numbers == 1) < len(numbers)


def _are_events(kinds: list[str]) -> bool:
    words = [plain(kind) for kind in kinds if kind]
    known = [
        word for word in words if _POSITIVE_EVENT.fullmatch(word.removesuffix("ed")) or _NEGATIVE_EVENT.match(word)
    ]
    return len(known) > 0 and 2 * len(known) >= len(words)


def _varies_within(ids: pd.Categorical, values: pd.Categorical) -> bool:
    one_value = np.zeros(len(ids.categories), dtype=values.codes.dtype)
    one_value[ids.codes] = values.codes
    return bool((one_value[ids.codes] != values.codes).any())


def _positive(kinds: list[str]) -> list[str]:
    """Return the values that probably stand for an interaction, as an example for the user."""
    numbers = text_numbers(kinds, yes_and_no=True)
    likely = [kind for kind, number in zip(kinds, numbers, strict=True) if number > 0]
    return [kind for kind in likely if not _NEGATIVE_EVENT.match(plain(kind))] or kinds[:1]
