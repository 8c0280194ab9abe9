"""How a fitted model scores a block of users against all items, for top-N lists."""

from collections.abc import Callable
from dataclasses import dataclass

from jester_eval.common.arrays import Floats, Ints


@dataclass(frozen=True)
class Factors:
    """score(u, i) = users[u] . items[i]. A bias is one more column, and a row of NaN is no answer."""

    users: Floats
    items: Floats

    def __call__(self, users: Ints) -> Floats:
        return self.users[users] @ self.items.T


Scorer = Callable[[Ints], Floats]
"""From some users' numbers to a new array of users x items, with NaN for no answer. Threads call it at once."""
