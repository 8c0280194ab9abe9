"""Keeping users' text as text where it is shown."""

import re


def one_line(text: str) -> str:
    """Control characters become spaces, since they could drive a terminal or break a file."""
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*|<>&~$]|\](?=[(\[])|(?<!\w)_|_(?!\w))", r"\\\1", one_line(text))
