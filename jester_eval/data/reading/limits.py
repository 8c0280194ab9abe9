"""The sizes past which input is refused."""

from jester_eval.common.errors import UserError

MAX_ROWS = 250_000_000
MAX_BYTES = 20_000_000_000
MAX_LINE = 16_000_000
MAX_SHEET_CELLS = 150_000_000
# Tables of ratings shrink 3 to 100 times. Small files may shrink more, since they do no harm.
MAX_EXPANSION = 300
HARMLESS_BYTES = 200_000_000


def require_within(size: int, limit: int, unit: str, name: str) -> None:
    if size > limit:
        raise UserError(f"The limit is {limit:,} {unit}, and {name} has more. Use a part of it.")


def require_sane_expansion(unpacked: int, packed: int, name: str) -> None:
    require_within(unpacked, MAX_BYTES, "unpacked bytes", name)
    if unpacked > max(HARMLESS_BYTES, MAX_EXPANSION * packed):
        raise UserError(
            f"The limit for an archive is {MAX_EXPANSION} times its size, and {name} unpacks to more. "
            "If it really holds a table, unpack it yourself."
        )
