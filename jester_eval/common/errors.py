"""The one exception that users are meant to see, and the wording of error messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input or a failed resource. The message is one line with the cause and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to a misspelt one, or else lists all the known names."""
    choices = sorted(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "It takes none."


def describe(error: BaseException) -> str:
    """Return any exception as one line of text."""
    text = " ".join(str(error).split())
    if isinstance(error, KeyboardInterrupt):  # The command line raises it for other signals too, with their names.
        return f"It was stopped by the signal {text}." if text else "It was stopped with Ctrl-C."
    if isinstance(error, MemoryError):
        detail = f" ({text})" if text else ""
        return f"The memory ran out{detail}. Use less data or a smaller model, or allow the process more memory."
    return text if isinstance(error, UserError) else f"{type(error).__name__}: {text}"


def has_remedy(error: BaseException) -> bool:
    """Whether `describe` tells the user what to do about this error, so that a traceback would add nothing."""
    return isinstance(error, UserError | MemoryError)


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    """Turn a MemoryError into a UserError that gives the remedy. This also serves as a decorator."""
    try:
        yield
    except MemoryError as error:
        raise UserError(describe(error)) from error


def printable(text: str) -> str:
    """Return the text with escapes such as \\xe9 for any bytes that are not UTF-8.

    Such bytes come from file names, and neither a database nor JSON takes them as Python holds them.
    """
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
