"""The ways in which `best_list` weighs the items of a history, such as all alike or the latest most."""

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.models.ranking.best_list.histories import Histories
from jester_eval.models.ranking.best_list.signals import Signals

STEP_HALF_LIVES = {"last": 0.3, "recent": 1.5, "lately": 8.0}
"""How many later events halve an event's weight."""
HABIT_HALF_LIVES = (0.02, 0.1, 0.4)
"""As shares of the training data's span."""
_LONG_STEP_HALF_LIFE = 50.0
_AGE_UNIT = 1 / 30
"""As a share of the span. The features are logarithms of 1 + an age, so this is the least age that they tell apart."""


class Profiles:
    """Each user's distinct items, laid out as in a CSR matrix, with several weights for each.

    `weights` has a column for each weighting that suits the data. Multiplied by an item-to-item table, a column gives
    scores. `habits` says how often and how lately the user had each item, and is empty unless items may be repeated.
    """

    def __init__(self, histories: Histories, moments: Floats, signals: Signals) -> None:
        cells, self._pairs = np.unique(histories.users * histories.n_items + histories.items, return_inverse=True)
        self._users, items = np.divmod(cells, histories.n_items)
        self.starts = np.searchsorted(self._users, np.arange(histories.n_users + 1)).astype(np.int32)
        self.items, self.histories = items.astype(np.int32), histories
        self.moments = signals.trends.clamped(moments) if signals.trends else moments
        latest_positions = histories.positions[histories.starts[1:] - 1]
        self._steps_ago = latest_positions[histories.users] - histories.positions

        layout, likes = signals.layout, self._sums(histories.is_liked.astype(float))
        self.weights = {"all": self._shares(np.ones(len(cells))), "liked": self._shares(np.minimum(likes, 1))}
        if layout.liked_from is not None:
            self.weights["surprise"] = self._sums(signals.surprises(histories))
        if layout.has_order:
            self.weights |= {name: self._shares(self._faded(steps)) for name, steps in STEP_HALF_LIVES.items()}
        self.habits = []
        if layout.repeats:
            self.weights["often"] = np.sqrt(likes)
            self.habits = [likes, np.ones(len(cells))]
            if layout.has_order:
                self.habits += map(self._faded, [*STEP_HALF_LIVES.values(), _LONG_STEP_HALF_LIFE])
            if layout.span:
                self.habits += self._habits_by_clock(layout.span)

    def columns(self, names: list[str]) -> Floats:
        """Return the pairs x those weightings, as the compiled loops take them."""
        return np.stack([self.weights[name] for name in names], axis=1, dtype=np.float32)

    def _habits_by_clock(self, span: float) -> list[Floats]:
        """Return each pair's count faded at several rates, and the ages of its first and its latest event."""
        ages = np.maximum(self.moments[self.histories.users] - self.histories.times, 0) / span
        oldest, newest = np.zeros(len(self.items)), np.full(len(self.items), np.inf)
        np.maximum.at(oldest, self._pairs, ages)
        np.minimum.at(newest, self._pairs, ages)
        faded = [self._sums(np.exp2(-ages / half_life)) for half_life in HABIT_HALF_LIVES]
        return [*faded, oldest / _AGE_UNIT, newest / _AGE_UNIT]

    def _faded(self, half_life: float) -> Floats:
        """Count each pair's events, with an event halved in weight for every `half_life` events that came after it."""
        return self._sums(np.exp2(np.maximum(-self._steps_ago / half_life, -60)))

    def _sums(self, per_event: Floats) -> Floats:
        return np.bincount(self._pairs, per_event, len(self.items)).astype(float, copy=False)

    def _shares(self, per_pair: Floats) -> Floats:
        """Scale the weights so that each user's sum to 1."""
        return per_pair / np.maximum(np.bincount(self._users, per_pair), 1e-9)[self._users]
