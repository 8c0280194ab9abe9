"""Finding users and items by their ids."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from jester_eval.common.arrays import Ids, Ints

_WHOLE_NUMBER_WITH_POINT = re.compile(r"(-?\d+)\.0+")


def without_point_zero(name: str) -> str:
    """Turn `17850.0` into `17850`, and leave any other id as it is."""
    match = _WHOLE_NUMBER_WITH_POINT.fullmatch(name)
    return match[1] if match else name


class IdIndex:
    """Looks up ids among those of a data set, where `17850` finds `17850.0`, and the reverse.

    pandas writes whole numbers with a decimal point when their column has a gap. The data keeps its ids as its file
    spells them, since fingerprints and saved models depend on them, so only the lookup allows for both spellings.
    """

    def __init__(self, ids: Sequence[str] | Ids) -> None:
        self._ids = ids

    def __contains__(self, name: str) -> bool:
        return bool(self.positions([name])[0] >= 0)

    def positions(self, names: Iterable[str]) -> Ints:
        """Return the position of each name among the ids, or -1. An id that is spelt exactly so comes first."""
        exact, wanted = self._positions, list(names)
        positions = np.array([exact.get(name, -1) for name in wanted], dtype=np.intp)
        for place in np.flatnonzero(positions < 0):
            positions[place] = self._other_spellings.get(without_point_zero(wanted[place]), -1)
        return positions

    def respelled(self, names: Sequence[str] | Ids) -> list[str]:
        """Return the names, spelt as the ids are. Two names that differ, such as `1` and `1.0`, stay different."""
        spellings, taken = list(names), set(names)
        changed: dict[str, str] = {}
        for name, position in zip(spellings, self.positions(spellings).tolist(), strict=True):
            if position >= 0 and (spelling := self._ids[position]) not in taken:
                changed[name] = spelling
                taken.add(spelling)
        return [changed.get(name, name) for name in spellings]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self._ids)}

    @cached_property
    def _other_spellings(self) -> dict[str, int]:
        return {without_point_zero(name): position for position, name in enumerate(self._ids)}
