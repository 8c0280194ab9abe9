"""Keeping what users type as text away from Hydra's grammar."""

import re

from hydra.core.override_parser.types import Quote, QuotedString

from jester_eval.data.options import escaped

# Hydra would read a run's id such as 123e45 as a number, and refuse a path with brackets or accents.
_TEXT_KEYS = {
    "by",
    "out",
    "figures",
    "user",
    "users",
    "ratings",
    "baseline",
    "run",
    "sweep",
    "name",
    "tracking.uri",
    "tracking.experiment",
}
_PATH_KEYS = {"data.path", "data.test", "data.texts", "data.users", "data.items", "split.path", "model.path"}
_RANGE = re.compile(r"\w+\(.*\)")
_ACCENTED = re.compile(r"[^,\[\]{}:]*[^\x00-\x7f][^,\[\]{}:]*")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(key: str, text: str) -> str:
    return f"{key}={_in_quotes(text)}"


def protect_text(override: str, sweeping: bool) -> str:
    key, _, value = override.partition("=")
    name = key.lstrip("+")
    if column := re.fullmatch(r"([+~]*data\.keep\.)(.+)", key):  # Hydra's keys hold no spaces or accents.
        key = column[1] + escaped(column[2])
        override = f"{key}={value}" if "=" in override else key
    lists_paths = sweeping and name in _PATH_KEYS and ("," in value or value.startswith("choice("))
    if name in _TEXT_KEYS | _PATH_KEYS and not (lists_paths or value in ("", "null") or _is_quoted(value)):
        return quoted(key, value)
    if name.startswith("tune.") and _RANGE.fullmatch(value):  # Hydra would sweep over it, outside the folds.
        return quoted(key, value)
    if value.isascii() or set(value) & set("'\"()$"):
        return override
    return f"{key}={_ACCENTED.sub(lambda word: _in_quotes(word[0].strip()), value)}"


def typed_uri(override: str) -> str | None:
    """The value, if this override sets tracking.uri."""
    key, _, value = override.partition("=")
    if key.lstrip("+") != "tracking.uri":
        return None
    return value[1:-1] if _is_quoted(value) else value


def _in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
