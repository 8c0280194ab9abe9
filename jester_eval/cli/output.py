"""What several commands print."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import redact

if TYPE_CHECKING:
    from jester_eval.report.leaderboard import Leaderboard


def print_boards(boards: list[Leaderboard]) -> None:
    from jester_eval.report.tables import LEGEND

    for board in boards:
        print(f"\n{board}")
    if any(len(board.results) > 1 for board in boards):
        print(f"\n{LEGEND}")


def follow_up(command: str, tracking: Tracking, *settings: str) -> str:
    """Another command on the same store, ready to paste."""
    store = [f"tracking.uri={redact(tracking.uri)}"] if tracking.uri else []
    return shlex.join(["jester-eval", command, *settings, *store])
