"""Keeping users' text as text where it is shown."""

import re
from collections.abc import Sequence


def harmless(text: str) -> str:
    """Return the text with a space for each control character, which could drive a terminal or break a file."""
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(text: str) -> str:
    """Return the text on one line, with single spaces and no control characters."""
    return " ".join(harmless(text).split())


def markdown_text(text: str) -> str:
    """Return the text on one line, with a backslash before each character that Markdown would take for markup."""
    return re.sub(r"([\\`*|<>&~$]|\](?=[(\[])|(?<!\w)_|_(?!\w))", r"\\\1", one_line(text))


def name_some(names: Sequence[str], most: int = 5) -> str:
    """List the first `most` names, and count the rest: "a, b and 3 more"."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def sentences(*parts: str | None) -> str:
    """Join sentences into a paragraph, leaving out those that are empty or None."""
    return " ".join(part for part in parts if part)
