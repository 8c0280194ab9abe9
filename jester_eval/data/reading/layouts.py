"""Telling a table's layout, by its names or else by its shape. Where two readings are plausible, the user is asked."""

from string import digits

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.data.reading import headers
from jester_eval.data.reading.delimited import SEQUENCES
from jester_eval.data.reading.head import NARROW, Head
from jester_eval.data.reading.headers import is_unnamed, plain, shown
from jester_eval.data.reading.tables import extent

TIMESTAMP = 1e7
"""A number this large is not taken for a rating."""
NAME_THE_COLUMNS = "set data.user_column, data.item_column and data.rating_column to names or positions"


def layout_of(head: Head, training_layout: str | None = None) -> str:
    """Return the table's layout. A test table has its training table's, unless its header names the columns."""
    options, known, used = head.options, head.named_roles, head.used
    may_be_wide = options.layout not in ("auto", "long") or (options.layout == "auto" and known == {"user"})
    if len(used) < (2 if may_be_wide else len(head.needed)):
        raise too_narrow(head)
    if options.layout != "auto":
        return options.layout
    if options.item_column or options.rating_column or known >= head.needed:
        return "long"
    if training_layout:
        return training_layout
    if _looks_like_sequences(head):
        raise UserError(f"The lines of {head.table.name} differ in length, and it has no header. {SEQUENCES}")
    if options.user_column == "0":
        return "wide"
    if options.implicit and len(used) == 2:
        return "long"
    count, *others = used[1:] if head.has_row_numbers() else used
    may_count = not (options.user_column or "user" in known or is_unnamed(head.first[count]))
    if may_count and head.counts_ratings(count, others):
        return "jester"
    # A wide table may well have an item called "Score", but then it is not narrow and its users do not repeat.
    if known - {"user"} and (len(used) <= NARROW or known == {"item", "rating"} or head.repeated_user):
        return "long"
    starts_with_items = known == {"item"} and headers.find([head.first[used[0]]], "item")
    return "long" if starts_with_items else _by_shape(head)  # Its question offers data.layout=wide_items.


def too_narrow(head: Head) -> UserError:
    remedy = "Check the file, or set data.delimiter."
    if len(head.used) == 2 and not head.options.implicit:
        remedy = "If its rows are clicks, purchases or plays, set data.feedback=implicit. Otherwise check the file."
    found = f"{len(head.used)} of the 3 columns user, item and rating"
    return UserError(f"{head.table.name} has {found}: {shown(head.first)}. {remedy}")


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
    """A wide table has a header of items and each user once. A long one has no header and users that repeat."""
    cause = f"It starts with: {shown(head.first)}"
    if "user" in head.named_roles or _has_header_of_items(head):
        if not head.repeated_user:
            return "wide"
        cause += f", and {head.repeated_user}"
    elif _could_be_long(head):
        if head.repeated_user or head.options.user_column or len(head.cells) == 1:
            return "long"
        cause += ", and its first column never repeats or never changes, so it may hold row numbers"
    remedies = [f"If each row is one rating, {NAME_THE_COLUMNS}."]
    if head.options.implicit:
        remedies = ["If each row is one interaction, set data.user_column and data.item_column to names or positions."]
        remedies += [] if head.repeated_user or head.table.names else [SEQUENCES]
    if "user" not in head.named_roles:
        remedies.append(
            "For a user a row and an item a column, set data.layout=wide, with data.header=false if no row names the "
            "items, data.user_column=0 if no column names the users, and data.user_column=2 if the second does."
        )
    else:
        remedies.append("For a user a row and an item a column, set data.layout=wide.")
    raise UserError(f"Cannot tell the layout of {head.table.name}. {cause}. {' '.join(remedies)}")


def _has_header_of_items(head: Head) -> bool:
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
    """Whether the second column could hold the users: beside their items in a narrow table, or else each once."""
    if head.is_word[1:, head.used[0]].any():
        return False
    if len(head.needed) < len(head.used) <= NARROW:
        columns, pairs = head.used[1:3], [*map(tuple, head.cells[1:, head.used[1:3]])]
        distinct = head.options.implicit or len(set(pairs)) > 0.9 * len(pairs)
        return distinct and head.could_be_ids(columns) and not np.isnan(head.values[1:, columns]).any()
    second = head.values[1:, head.used[1]]
    return head.has_row_numbers() and len(set(second[np.isfinite(second)] // 1)) == len(second) > 10


def _could_be_long(head: Head) -> bool:
    """No header, two columns of ids, and after the third at most one more that could hold ratings."""
    further = (np.nan_to_num(head.values[:, head.used[3:]]) < TIMESTAMP).mean(axis=0) > 0.5
    has_header = head.has_header(head.is_word[0, head.used[2]] and not head.options.implicit)
    return not has_header and head.could_be_ids(head.used[:2]) and further.sum() < 2
