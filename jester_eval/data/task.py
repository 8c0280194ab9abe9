"""The kind of question that a fitted model will be asked."""

from dataclasses import dataclass
from typing import Literal

Cut = Literal["time", "last"]


@dataclass(frozen=True)
class Task:
    """How the test is made. A model that chooses something on validation data can imitate it."""

    cut: Cut | None = None
    """`time` cuts all users at one moment, `last` holds out each user's latest events, and None ignores time."""
    repeats: bool = False
    """Whether an item that the user has had before may be recommended, and be a hit, again."""
    test_share: float = 0.2
    """The share of the events that one fold tests, where the split goes by a share."""
    period: float | None = None
    """Under `time`, the length of one test period in seconds, where the split goes by the calendar."""
    held_out: int = 1
    """Under `last`, how many of each user's events are tested."""
    given: float | None = None
    """Where the test users are new to the model, how many ratings each reveals, or below 1, what share of them."""
