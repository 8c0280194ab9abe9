"""Keeping what users type as text away from Hydra's grammar."""

import re

from hydra.core.override_parser.types import Quote, QuotedString

# Hydra would read a run's id such as 123e45 as a number, and refuse a path with brackets or accents.
_TEXT_KEYS = {"out", "user", "ratings", "run", "sweep", "name", "tracking.uri", "tracking.experiment"}
_PATH_KEYS = {"data.path", "data.texts", "split.path"}
_ACCENTED = re.compile(r"[^,\[\]{}:]*[^\x00-\x7f][^,\[\]{}:]*")


def quoted(key: str, text: str) -> str:
    return f"{key}={_in_quotes(text)}"


def protect_text(override: str, sweeping: bool) -> str:
    key, _, value = override.partition("=")
    name = key.lstrip("+")
    lists_paths = sweeping and name in _PATH_KEYS and ("," in value or value.startswith("choice("))
    if name in _TEXT_KEYS | _PATH_KEYS and not (lists_paths or value in ("", "null") or _is_quoted(value)):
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
