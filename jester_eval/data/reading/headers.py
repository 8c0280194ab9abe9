"""Finding columns by their names. A role, such as user or time, is what a column is for."""

import re
from functools import lru_cache
from itertools import islice

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading.tables import Table


def _spellings(own: str, others: str, codes: str) -> list[str]:
    """Return patterns for the names of a column of ids, the more telling ones first.

    `own` is the role's own word, `others` are its synonyms, and `codes` are names such as `sku`. Ids come before
    names and titles, which two things may share: beside `movieId`, a column `movie` holds a title.
    """
    ids, bare, names = "({0})id|id({0})", "({0})(|s|no|number|idx|key|code)", "({0})(name|title)"
    return [
        ids.format(own),
        bare.format(own),
        ids.format(others),
        codes,
        bare.format(others),
        *map(names.format, (own, others)),
    ]


_USERS = "customer|cust|reviewer|rater|member|person|respondent|participant|subject|reader|visitor"
_ITEMS = "movie|joke|product|book|film|song|track|article|game|anime|business|recipe"
# Patterns for each role's names, the more telling ones first.
NAMES = {
    "user": [*_spellings("user", _USERS, "uid"), "session(id)?"],
    "item": [
        *_spellings("item", _ITEMS, "iid|isbn|asin|sku|stockcode"),
        "title",
        "parentasin|(artist|page|video)id",
        "artist|page|video",
    ],
    "rating": ["ratings?", "(user|item|book|movie|joke|star)rating", "score|stars|overall|rate|grade", "vote", "value"],
    "count": [
        "counts?|plays|playcount|listens|listencount|clicks|views|purchases|visits",
        "quantity|qty|weight|frequency|n|value|clicked|click|purchased|played",
    ],
    # These may be money, so they are not summed. They still show which rows are returns.
    "amount": [".*(quantity|qty).*|units(sold)?", "amount"],
    "sequence": [f"(item|{_ITEMS})(id)?(s|list|seq|sequence)|sequence|seq|history|basket", f"(item|{_ITEMS})(id)?"],
    "number rated": ["(rating)?count|(n|num|numberof|jokes)rat(ings|ed)"],
    "time": [
        "timestamp(ms)?|unixreviewtime|unixtime(stamp)?|epoch|tstamp|ts",
        "datetime|rated(at|on)|daterated|(rating|review)(date|time)",
        "date|eventtime|created(at)?",
        "time|when|day|updatedat|dateadded|(order|purchase|invoice|event)date",
    ],
    "clock": ["(rating|review|event|order|purchase|invoice)?time|timeofday|timerated|hour|clock"],
    "fold": ["fold(id|number)?"],
    "role": ["role"],
    "event": ["event"],
    "period": ["perioddays"],
    "prediction": [
        "predictions?|predicted(rating|score)?|pred(rating)?|yhat",
        "estimated?|estimatedrating|est|ypred",
        "scores?",
        "rating|value",
    ],
}
_SETTINGS = {"count": "rating", "sequence": "item"}
"""The roles whose column is chosen by the setting of another role."""
_TITLE_ROWS = 50


@lru_cache(maxsize=1 << 14)
def plain(name: str) -> str:
    """Reduce a name to its letters and digits, so that `User ID`, `user_id` and `user_id:token` are all `userid`."""
    return re.sub(r":(token|float)$|\(.*\)$|[\W_]", "", name.casefold())


def is_unnamed(name: str) -> bool:
    """Whether the name is empty, or is what pandas or R call a column that has none."""
    return bool(re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.1", name))


def find(cells: list[str], role: str, chosen: str | None = None) -> list[int]:
    """Return the columns that have the `chosen` name, or if none is chosen, the role's most telling name."""
    if chosen and chosen in cells:
        return [column for column, cell in enumerate(cells) if cell == chosen]
    names = {plain(cell) for cell in set(cells)} - {""}
    for pattern in NAMES[role] if chosen is None else [re.escape(plain(chosen))]:
        if matches := set(filter(re.compile(pattern).fullmatch, names)):
            return [column for column, cell in enumerate(cells) if plain(cell) in matches]
    return []


def candidates(table: Table) -> list[tuple[int, list[str]]]:
    """Return the rows that could be the header, with their numbers."""
    return list(islice(table.head.items(), 1 if table.names else _TITLE_ROWS))


def column_of(table: Table, header: list[str], role: str, chosen: str | None) -> int | None:
    """Return the one column that has this role, or None. `chosen` is the user's name for it, or its position."""
    found, setting = find(header, role, chosen), f"data.{_SETTINGS.get(role, role)}_column"
    if len(found) > 1:
        raise UserError(
            f"Columns {found[0] + 1} and {found[1] + 1} of {table.name} ({header[found[0]]}, {header[found[1]]}) "
            f"could both hold the {role}. Rename one, or choose with {setting}={found[0] + 1}."
        )
    if found or chosen is None:
        return found[0] if found else None
    if (column := chosen_column(header, chosen)) is not None:
        return column
    raise UserError(f"{setting}={chosen} is no column of {table.name}. {column_hint(header, chosen)}")


def chosen_column(header: list[str], chosen: str) -> int | None:
    """Return the column that the user means by a name or by a position from 1, or None if there is none."""
    if found := find(header, "", chosen):
        return found[0]
    return int(chosen) - 1 if chosen.isdecimal() and 1 <= int(chosen) <= len(header) else None


def column_hint(header: list[str], chosen: str) -> str:
    """Return the remedy for a name or a position that fits no column."""
    names = [shown([cell]) for cell in header[:30] if cell]
    return suggest(chosen, names) if names else f"Give a position from 1 to {len(header)}."


def shown(cells: list[str]) -> str:
    """Join the first few cells into one short line, for a message."""
    text = " ".join(", ".join(cells[:8]).split())
    return text[:100] + ("..." if len(cells) > 8 or len(text) > 100 else "")
