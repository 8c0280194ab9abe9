"""Progress bars and notices. Both go to standard error, so that tables can be piped."""

import sys
from collections.abc import Iterable
from functools import cache

from tqdm import tqdm


def progress[T](steps: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """Show a bar on a terminal, once the work has taken a second."""
    return tqdm(steps, desc=label, total=total, disable=None, delay=1, leave=False)


def notice(message: str) -> None:
    """Print a message for the user, without breaking a progress bar."""
    tqdm.write(message, file=sys.stderr)


@cache
def notice_once(message: str) -> None:
    """Print a message for the user, unless this process has printed it before."""
    notice(message)
