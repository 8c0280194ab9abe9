"""Reading overrides such as `model.rank=5`, and quoting the ones that Hydra would misread."""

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
    "history",
    "item",
    "only",
    "exclude",
    "baseline",
    "run",
    "sweep",
    "name",
    "tracking.uri",
    "tracking.experiment",
}
_PATH_KEYS = {"data.path", "data.test", "data.texts", "data.users", "data.items", "split.path", "model.path"}
_FUNCTION_CALL = re.compile(r"\w+\(.*\)")
_WORD_WITH_ACCENTS = re.compile(r"[^,\[\]{}:]*[^\x00-\x7f][^,\[\]{}:]*")


def key_of(override: str) -> str:
    """Return the key that an override sets, such as `model.rank` of `+model.rank=5`."""
    return override.partition("=")[0].lstrip("+~")


def quoted(key: str, text: str) -> str:
    """Return the override that sets a key to exactly this text."""
    return f"{key}={_in_quotes(text)}"


def protect_text(override: str, sweeping: bool) -> str:
    """Return the override with quotes around each value that the user meant as text, but that Hydra's grammar would
    not.

    `sweeping` says that the command has -m, so that a comma between paths lists several.
    """
    key, _, value = override.partition("=")
    name = key.lstrip("+")
    if column := re.fullmatch(r"([+~]*data\.keep\.)(.+)", key):  # Hydra's keys hold no spaces or accents.
        key = column[1] + escaped(column[2])
        override = f"{key}={value}" if "=" in override else key
    lists_paths = sweeping and name in _PATH_KEYS and ("," in value or value.startswith("choice("))
    if name in _TEXT_KEYS | _PATH_KEYS and not (lists_paths or value in ("", "null") or _is_quoted(value)):
        return quoted(key, value)
    if name.startswith("tune.") and _FUNCTION_CALL.fullmatch(value):  # Hydra would sweep over it, outside the folds.
        return quoted(key, value)
    if value.isascii() or set(value) & set("'\"()$"):
        return override
    return f"{key}={_WORD_WITH_ACCENTS.sub(lambda word: _in_quotes(word[0].strip()), value)}"


def typed_uri(override: str) -> str | None:
    """Return the value, if this override sets tracking.uri."""
    key, _, value = override.partition("=")
    if key.lstrip("+") != "tracking.uri":
        return None
    return value[1:-1] if _is_quoted(value) else value


def _in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
