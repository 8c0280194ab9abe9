"""The usual names of columns."""

import re
from functools import lru_cache

from jester_eval.common.errors import UserError, suggest
from jester_eval.data.reading.tables import Row, Table


def _spellings(own: str, others: str, codes: set[str]) -> list[set[str]]:
    """Ids come before names, which two things may share. Beside `movieId`, `movie` is a title."""
    ids, bare, names = (
        [{pattern.format(noun) for noun in nouns.split() for pattern in patterns} for nouns in (own, others)]
        for patterns in (
            ("{}id", "id{}"),
            ("{}", "{}s", "{}no", "{}number", "{}idx", "{}key", "{}code"),
            ("{}name", "{}title"),
        )
    )
    return [ids[0], bare[0], ids[1], codes, bare[1], *names]


# Each role's names, the more telling ones first.
NAMES = {
    "user": [
        *_spellings(
            "user", "customer cust reviewer rater member person respondent participant subject reader visitor", {"uid"}
        ),
        {"sessionid", "session"},
    ],
    "item": [
        *_spellings(
            "item",
            "movie joke product book film song track article game anime business recipe",
            {"iid", "isbn", "asin", "sku"},
        ),
        {"title"},
        {"parentasin", "artistid", "pageid", "videoid"},
        {"artist", "page", "video"},
    ],
    "rating": [
        {"rating", "ratings"},
        {"userrating", "itemrating", "bookrating", "movierating", "jokerating", "starrating"},
        {"score", "stars", "overall", "rate", "grade"},
        {"vote"},
        {"value"},
    ],
    "count": [
        {"count", "counts", "plays", "playcount", "listens", "listencount", "clicks", "views", "purchases", "visits"},
        {"quantity", "qty", "weight", "frequency", "n", "value", "clicked", "click", "purchased", "played"},
    ],
    "time": [
        {"timestamp", "unixreviewtime", "unixtime", "unixtimestamp", "timestampms", "epoch", "tstamp", "ts"},
        {"datetime", "ratedat", "ratedon", "daterated", "ratingdate", "ratingtime", "reviewdate", "reviewtime"},
        {"date", "eventtime", "createdat", "created"},
        {"time", "when", "day", "updatedat", "dateadded", "orderdate", "purchasedate", "invoicedate"},
    ],
    "fold": [{"fold", "foldid", "foldnumber"}],
    "role": [{"role"}],
    "prediction": [
        {"prediction", "predictions", "predicted", "predictedrating", "predictedscore", "pred", "predrating", "yhat"},
        {"estimate", "estimated", "estimatedrating", "est", "ypred"},
        {"score", "scores"},
        {"rating", "value"},
    ],
}
_TITLE_ROWS = 50


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """`User ID`, `user_id`, `userId` and RecBole's `user_id:token` are one name."""
    return re.sub(r":(token|float)$|\(.*\)$|[\W_]", "", name.casefold())


def is_unnamed(name: str) -> bool:
    """What pandas and R call a column that has no name."""
    return bool(re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.1", name))


def matching(cells: list[str], role: str) -> list[int]:
    """The columns that bear the role's most telling name among these cells."""
    names = [plain(cell) for cell in cells]
    best = next((known for known in NAMES[role] if not known.isdisjoint(names)), set())
    return [column for column, name in enumerate(names) if name in best]


def named(cells: list[str], name: str) -> list[int]:
    exact = [column for column, cell in enumerate(cells) if cell == name != ""]
    return exact or [column for column, cell in enumerate(cells) if plain(cell) == plain(name) != ""]


def find(cells: list[str], role: str, chosen: str | None = None) -> list[int]:
    return matching(cells, role) if chosen is None else named(cells, chosen)


def candidates(table: Table) -> list[Row]:
    """The rows that could be the header."""
    return table.head[: 1 if table.has_names else _TITLE_ROWS]


def column_of(table: Table, header: list[str], role: str, chosen: str | None) -> int | None:
    """The one column that has this role. `chosen` is the user's name for it, or its position from 1."""
    found, setting = find(header, role, chosen), f"data.{'rating' if role == 'count' else role}_column"
    if len(found) > 1:
        raise UserError(
            f"Columns {found[0] + 1} and {found[1] + 1} of {table.name} ({header[found[0]]}, {header[found[1]]}) "
            f"could both hold the {role}. Rename one, or choose with {setting}={found[0] + 1}."
        )
    if found or chosen is None:
        return found[0] if found else None
    if chosen.isdecimal() and 1 <= int(chosen) <= table.width:
        return int(chosen) - 1
    names = [shown([cell]) for cell in header[:30] if cell]
    hint = suggest(chosen, names) if names else f"Give a position from 1 to {table.width}."
    raise UserError(f"{setting}={chosen} is no column of {table.name}. {hint}")


def shown(cells: list[str]) -> str:
    """A row's start, for a message."""
    text = " ".join(", ".join(cells[:8]).split())
    return text[:100] + ("..." if len(cells) > 8 or len(text) > 100 else "")
