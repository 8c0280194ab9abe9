"""Keeping users' text as text where it is shown."""

import re


def harmless(text: str) -> str:
    """A control character in a text could drive the terminal, or break a file."""
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(text: str) -> str:
    return " ".join(harmless(text).split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|<>&~$]|\](?=[(\[])|(?<!\w)_|_(?!\w))", r"\\\1", one_line(text))
