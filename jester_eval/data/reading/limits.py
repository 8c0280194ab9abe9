"""The sizes past which input is refused."""

from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory

MAX_ROWS = 250_000_000
MAX_BYTES = 20_000_000_000
MAX_LINE = 16_000_000
# Tables of ratings shrink 3 to 100 times. Small files may shrink more, since they do no harm.
MAX_EXPANSION = 300
HARMLESS_BYTES = 200_000_000


def require_within(size: int, limit: int, unit: str, name: str) -> None:
    """Refuse the input `name` if its size, in that unit, is past the limit."""
    if size > limit:
        raise UserError(f"The limit is {limit:,} {unit}, and {name} has more. Use a part of it.")


def require_room(n_bytes: float, name: str) -> None:
    """Refuse the input `name` if reading it takes more bytes than are free."""
    require_memory(n_bytes, f"Reading {name}", "Use a part of it.")


def require_size(rows: int, bytes_a_row: float, name: str) -> None:
    """Refuse a table that has too many rows, or that would not fit in memory."""
    require_within(rows, MAX_ROWS, "rows", name)
    require_room(rows * bytes_a_row, name)


def require_short_lines(text: str, name: str) -> None:
    """Refuse a text with a line that is too long."""
    start = 0
    while len(text) - start > MAX_LINE:
        if not (start := text.rfind("\n", start, start + MAX_LINE) + 1):
            require_within(len(text), MAX_LINE, "characters in a line", name)


def require_sane_size(unpacked: int, packed: int, name: str) -> None:
    """Refuse content that is too large, or that has grown too much from its `packed` number of bytes."""
    require_within(unpacked, MAX_BYTES, "bytes", name)
    if unpacked > max(HARMLESS_BYTES, MAX_EXPANSION * packed):
        raise UserError(
            f"The limit for an archive is {MAX_EXPANSION} times its size, and {name} unpacks to more. "
            "If it really holds a table, unpack it yourself."
        )
    require_room(3 * unpacked, name)  # The bytes, their text and its cells.
