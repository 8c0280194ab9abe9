"""Asking about a column of a log that may tell clicks from non-clicks, such as `label` or `event_type`."""

import re
from collections.abc import Collection
from itertools import compress

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import text_numbers
from jester_eval.data.reading.head import Head
from jester_eval.data.reading.headers import plain
from jester_eval.data.reading.remedies import setting
from jester_eval.data.reading.skipping import counted_values

_OUTCOME_NAME = re.compile(r"label|target|outcome|reward|response|^y$|click|like|watch|purchas|bought|conver[ts]")
_KIND_NAME = re.compile(r"event|action|behaviou?r|interaction|activity|feedback|status|^(type|kind)$")
# Flags such as `is_mobile` say how an interaction happened, not whether.
_CIRCUMSTANCE_NAME = re.compile(
    r"mobile|device|weekend|holiday|promo|discount|coupon|gift|reorder|hour|day|month|year|member|loggedin|onsale"
    r"|verified|group|variant"
)
_POSITIVE_EVENT = re.compile(r"(page|detail)?view|pv|click|(addto)?cart|purchase|buy|transaction|like|fav|play")
_NEGATIVE_EVENT = re.compile(r"impression|expos|shown|skip|dislike|remove|return|refund|cancel|no[nt]?click|neg")
_MOST_KINDS = 20


def ask_about_outcomes(
    cells: Cells, head: Head, spare: list[int], filtered: Collection[int], amounts: int | None
) -> None:
    """Refuse a log in which one of the `spare` columns looks like an outcome or a kind of event.

    Nothing is asked once the log has an outcome: either `data.keep` names such a column, or the amounts are 0 and 1.
    A column that is plainly an outcome comes first, so that an answer about a doubtful one cannot pass it over.
    """
    suspects = [column for column in spare if _is_outcome(cells, head, column)]
    suspects = [column for column in suspects if _is_plainly_outcome(cells, column)] or suspects
    if not suspects or set(suspects) & set(filtered):
        return
    if amounts is not None and _is_yes_or_no(list(cells.texts(amounts).categories)):
        return
    column = min(suspects, key=lambda column: not _OUTCOME_NAME.search(plain(cells.header[column])))
    values, name = cells.texts(column), cells.header[column]
    if not name or set(name) & set("=\n") or cells.header.count(name) > 1:
        name = str(column + 1)
    some, every = (setting(f"keep.{name}", kinds) for kinds in (_positive(values), list(values.categories)))
    raise UserError(
        f"In {cells.name}, column {name} looks like an outcome or a kind of event, so some rows may be no "
        f"interactions. It holds {counted_values(values)}. List the values that count, as in {some}, or keep every "
        f"row with {every}."
    )


def _is_outcome(cells: Cells, head: Head, column: int) -> bool:
    """Whether the column's name or its values suggest that it says what happened in each row."""
    word, first_values = plain(cells.header[column]), list(set(head.cells[1:, column]))
    is_named = _OUTCOME_NAME.search(word) or _KIND_NAME.search(word)
    # The first rows rule out most columns, which saves reading them.
    if len(first_values) > _MOST_KINDS or not (is_named or _are_flags(first_values) or _are_events(first_values)):
        return False
    values = cells.texts(column)
    kinds = list(values.categories)
    if not 1 < len(kinds) <= _MOST_KINDS:
        return False
    if _is_plainly_outcome(cells, column):
        return True
    is_suspect = is_named or _are_events(kinds) or _is_yes_or_no([*filter(None, kinds)])
    if not is_suspect or _CIRCUMSTANCE_NAME.search(word):
        return False
    # A column that never changes within a user or within an item describes them, as a gender or a genre does.
    return all(_varies_within(cells.frame[kind].array, values) for kind in ("user", "item"))


def _is_plainly_outcome(cells: Cells, column: int) -> bool:
    """Whether the column's name and its values both say so, or all its values are usual names of events."""
    word, kinds = plain(cells.header[column]), list(cells.texts(column).categories)
    if _OUTCOME_NAME.search(word):
        return _is_yes_or_no(kinds) or _are_events(kinds)
    return _are_events(kinds) if _KIND_NAME.search(word) else all(map(_is_event, kinds))


def _are_flags(kinds: list[str]) -> bool:
    """Whether each value is 1, 0, -1, a word for yes or no, or empty."""
    numbers = text_numbers(kinds, yes_and_no=True)
    return bool((np.isnan(numbers) | np.isin(numbers, (-1, 0, 1))).all())


def _is_yes_or_no(kinds: list[str]) -> bool:
    """Whether some values are 1 or true, and all the others are 0, -1, false or empty."""
    numbers = text_numbers(kinds, yes_and_no=True)
    return _are_flags(kinds) and 0 < int(np.sum(numbers == 1)) < len(numbers)


def _are_events(kinds: list[str]) -> bool:
    """Whether at least half of the values are usual names of events."""
    are_known = [_is_event(kind) for kind in kinds if kind]
    return any(are_known) and 2 * sum(are_known) >= len(are_known)


def _is_event(kind: str) -> bool:
    word = plain(kind)
    return bool(_POSITIVE_EVENT.fullmatch(word.removesuffix("ed")) or _NEGATIVE_EVENT.match(word))


def _is_negative(kind: str) -> bool:
    return plain(kind) in ("n", "f") or bool(_NEGATIVE_EVENT.match(plain(kind)))


def _varies_within(ids: pd.Categorical, values: pd.Categorical) -> bool:
    one_value = np.zeros(len(ids.categories), dtype=values.codes.dtype)
    one_value[ids.codes] = values.codes
    return bool((one_value[ids.codes] != values.codes).any())


def _positive(values: pd.Categorical) -> list[str]:
    """Return the values that probably stand for an interaction, or else the rarest, as an example for the user."""
    kinds = list(values.categories)
    is_above_0 = text_numbers(kinds, yes_and_no=True) > 0
    likely = [kind for kind in compress(kinds, is_above_0) if not _is_negative(kind)]
    return likely if 0 < len(likely) < len(kinds) else [kinds[np.bincount(values.codes).argmin()]]
