"""Telling a table's layout from its header or its shape. Where two readings are plausible, the user is asked."""

import re
from string import digits

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.delimited import SEQUENCES
from jester_eval.data.reading.head import NARROW, Head
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.remedies import switch_to_implicit
from jester_eval.data.reading.tables import extent

TIMESTAMP = 1e7
"""A number this large is not taken for a rating."""
NAME_THE_COLUMNS = "set data.user_column, data.item_column and data.rating_column to names or positions"


def layout_of(head: Head, training_layout: str | None = None) -> str:
    """Return the table's layout. A test table has its training table's, unless its header names the columns."""
    options, named, used = head.options, head.named_roles, head.used
    may_be_wide = options.layout not in ("auto", "long") or (options.layout == "auto" and named == {"user"})
    if len(used) < (2 if may_be_wide else len(head.needed)):
        raise too_narrow(head)
    if options.layout != "auto":
        return options.layout
    if _has_lists_of_items(head):
        raise UserError(
            f"The second column of {head.table.name} seems to hold lists of ids. {SEQUENCES} "
            "If each cell is one id, set data.layout=long."
        )
    if options.item_column or options.rating_column or named >= head.needed:
        return "long"
    return training_layout or _guessed_layout(head)


def _guessed_layout(head: Head) -> str:
    """Return the layout of a table whose header, if it has one, does not name every column of a long table."""
    options, named, used = head.options, head.named_roles, head.used
    if options.user_column == "0":
        return "wide"
    if _looks_like_sequences(head):
        raise UserError(f"The lines of {head.table.name} differ in length, and it has no header. {SEQUENCES}")
    if options.implicit and len(used) == 2:
        return "long"
    count, *others = used[1:] if head.has_row_numbers() else used
    may_count = not (options.user_column or "user" in named or is_unnamed(head.first[count]))
    if may_count and head.counts_ratings(count, others):
        return "jester"
    # A wide table may well have an item called "Score", but then it is not narrow and its users do not repeat.
    if named - {"user"} and (len(used) <= NARROW or named == {"item", "rating"} or head.repeated_user):
        return "long"
    if named == {"item"} and headers.find([head.first[used[0]]], "item"):
        return "long"  # That layout's refusal offers data.layout=wide_items.
    return _by_shape(head)


def too_narrow(head: Head) -> UserError:
    """Return the refusal for a table that has too few columns."""
    options, remedy = head.options, "Check the file, or set data.delimiter."
    if len(head.used) == 2 and not options.implicit:
        remedy = f"If its rows are clicks, purchases or plays, {switch_to_implicit(options)}. Otherwise check the file."
    needed = "2 columns user and item" if options.implicit else "3 columns user, item and rating"
    return UserError(f"{head.table.name} has {len(head.used)} of the {needed}: {shown(head.first)}. {remedy}")


def _has_lists_of_items(head: Head) -> bool:
    """Whether each row holds a new user and then one cell with several numbers, such as `3 1 2`."""
    if len(head.used) != 2 or not head.options.implicit:
        return False
    lists = [cell for cell in head.cells[:, head.used[1]] if re.fullmatch(r"\[?\d+([ ,;|]+\d+)+\]?", cell)]
    return 2 * len(lists) > len(head.cells) and not head.repeated_user


def _looks_like_sequences(head: Head) -> bool:
    """Whether the lines have many lengths, no gaps and no decimals, and each starts with a new user."""
    if head.table.lengths is None or head.named_roles or head.repeated_user:
        return False
    lengths = [extent(list(cells)) for cells in head.cells]
    has_gaps = (head.cells != "").sum() < sum(lengths)
    if len(set(lengths)) <= 3 or has_gaps or (head.values > np.floor(head.values)).any():
        return False
    return not _has_header_of_items(head) and not head.counts_ratings(head.used[0], head.used[1:])


def _by_shape(head: Head) -> str:
    """Tell a wide table, with a header of items and each user once, from a long one, in which users repeat."""
    cause = f"It starts with: {shown(head.first)}"
    if "user" in head.named_roles or _has_header_of_items(head):
        if not head.repeated_user:
            return "wide"
        cause += f", and {head.repeated_user}"
    elif _could_be_long(head):
        if head.repeated_user or head.options.user_column or len(head.cells) == 1:
            return "long"
        cause += ", and its first column never repeats or never changes, so it may hold row numbers"
    raise UserError(f"Cannot tell the layout of {head.table.name}. {cause}. {' '.join(_layout_remedies(head))}")


def _layout_remedies(head: Head) -> list[str]:
    """Return a sentence for each layout that the table could be read in."""
    remedies = [f"If each row is one rating, {NAME_THE_COLUMNS}."]
    if head.options.implicit:
        remedies = ["If each row is one interaction, set data.user_column and data.item_column to names or positions."]
        if head.table.lengths is not None or not (head.repeated_user or head.table.names):
            remedies.append(SEQUENCES)
    has_words = head.is_word[1:, head.used].mean(axis=0) > 0.5 if len(head.cells) > 1 else np.zeros(2, dtype=bool)
    second_repeats = len(set(head.cells[:, head.used[1]])) < len(head.cells)
    if has_words[2:].sum() > 0.2 * len(has_words) or (has_words[1] and second_repeats):
        return remedies
    wide = "If each row is a user and each column an item, set data.layout=wide"
    if "user" not in head.named_roles:
        wide += (
            ", with data.header=false if no row names the items, data.user_column=0 if no column names the users, "
            "and data.user_column=2 if the second does"
        )
    return [*remedies, f"{wide}."]


def _has_header_of_items(head: Head) -> bool:
    """Whether the top row looks like a corner cell followed by item ids."""
    key, *others = head.used
    corner, names, values = head.first[key], head.values[0, others], head.values[1:, others]
    if not head.has_header(True) or not head.could_be_ids([key]):
        return False
    if is_unnamed(corner) or plain(corner) in ("id", "index", "name"):
        return not _could_follow_row_numbers(head)
    # A corner like j1, beside j2, is an item: there is no column of users.
    if corner.rstrip(digits) == head.first[others[0]].rstrip(digits) or np.isinf(values).sum() > values.size / 10:
        return False
    # Numbers are item ids only if they are distinct and go beyond the ratings.
    are_ids = len(set(names)) == len(names) >= NARROW and (values[np.isfinite(values)] < names.max()).all()
    return head.has_header(np.isinf(names).all() or (are_ids and head.is_word[0, key]))


def _could_follow_row_numbers(head: Head) -> bool:
    """Whether the first column could hold row numbers, with the users in the second."""
    if head.is_word[1:, head.used[0]].any():
        return False
    if len(head.needed) < len(head.used) <= NARROW:
        columns, pairs = head.used[1:3], [*map(tuple, head.cells[1:, head.used[1:3]])]
        distinct = head.options.implicit or len(set(pairs)) > 0.9 * len(pairs)
        return distinct and head.could_be_ids(columns) and not np.isnan(head.values[1:, columns]).any()
    second = head.values[1:, head.used[1]]
    return head.has_row_numbers() and len(set(second[np.isfinite(second)] // 1)) == len(second) > 10


def _could_be_long(head: Head) -> bool:
    """Whether the table has no header, two columns of ids, a value, and at most one more column like ratings."""
    further = (np.nan_to_num(head.values[:, head.used[3:]]) < TIMESTAMP).mean(axis=0) > 0.5
    has_header = head.has_header(head.is_word[0, head.used[2]] and not head.options.implicit)
    return not has_header and head.could_be_ids(head.used[:2]) and int(further.sum()) < 2
