"""The one exception that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input or a failed resource. The message is one line with the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The remedy for a misspelt name: the nearest known one, or else all of them."""
    choices = sorted(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "It takes none."


def describe(error: BaseException) -> str:
    """Any exception as one line."""
    text = " ".join(str(error).split())
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text}"


def printable(text: str) -> str:
    """A file name that is not UTF-8 reaches Python with stand-ins for its bytes, which no store takes."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
