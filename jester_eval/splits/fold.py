"""One fold of a split: what a model trains on, what it is told of the test users, and what is held out."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Features, Ratings, Task
from jester_eval.data.ratings import inferred_scale

TRAIN, GIVEN, TEST, UNUSED = (np.int8(role) for role in range(4))


@dataclass(frozen=True)
class Fold:
    """One division of the events into training, given and held-out ones.

    Each part is merged into a matrix of its own, so that no count includes the events of another part.
    """

    ratings: Ratings
    roles: Ints
    """The role of each of `ratings.events`: TRAIN, GIVEN, TEST or UNUSED."""
    validation: Bools | None = None
    """The training events that tuning and intervals hold out, where the scheme fixes them in advance."""
    task: Task = field(default_factory=Task)
    start: float | None = None
    """Under a cut by time, the moment at which the test period begins."""
    shows_nameless_item: bool = True
    """Under a cut by time, whether a model is shown one nameless item in place of all that are yet to come."""
    shows_new_items: bool = False
    """Under a cut by time, whether it is shown the held-out items that are new, so that it can read their features."""

    @cached_property
    def train(self) -> Ratings:
        """The ratings that a model is fitted on."""
        return self._part(self.roles == TRAIN)

    @cached_property
    def test(self) -> Ratings:
        """The held-out ratings, against which a model is scored."""
        return self._part(self.roles == TEST)

    @cached_property
    def given(self) -> Ratings:
        """All that is known of the test users: their given ratings, and their training ratings if any."""
        return self._part((self.roles <= GIVEN) & self.ratings.events.per_rating(self.test.user_counts > 0))

    @cached_property
    def train_and_given(self) -> Ratings:
        """The training and the given ratings together, for a model that cannot take new users."""
        return self._part(self.roles <= GIVEN)

    @cached_property
    def withheld(self) -> Ratings:
        """The unused events that had already happened. Their items are neither hits nor misses of a list."""
        events, unused = self.ratings.events, self.roles == UNUSED
        if self.task.cut is None and self.validation is None:
            return self._part(unused)
        if events.times is None:  # A split file that was made by time, read without the times.
            return self._part(np.zeros(len(events), dtype=bool))
        return self._part(unused & (events.times < events.per_rating(self.given.latest_times())))

    @cached_property
    def moments(self) -> Floats | None:
        """For each user, the moment at which their list is asked for. None if the data has no clock.

        That is the start of the test period, or under `last` the time of the user's own latest known event.
        """
        if self.ratings.latest_time is None:
            return None
        if self.task.cut is None:
            return np.full(self.ratings.n_users, self.ratings.latest_time)
        latest_known = self.train_and_given.latest_time or 0.0
        if self.task.cut == "time":
            return np.full(self.ratings.n_users, latest_known if self.start is None else self.start)
        own = self.given.latest_times()
        return np.where(np.isfinite(own), own, latest_known)

    @property
    def without_history(self) -> tuple[int, int]:
        """Two counts of held-out ratings: those by users with no known rating, and those of items with none."""
        by_new_users = self.test.user_counts[self.given.user_counts == 0].sum()
        return int(by_new_users), int(self.test.item_counts[self.train.item_counts == 0].sum())

    @cached_property
    def known_items(self) -> Bools:
        """For each item, whether the fold may know that it exists. Under a cut by time, some are yet to come."""
        if self.task.cut != "time":
            return np.ones(self.ratings.n_items, dtype=bool)
        return self.train_and_given.item_counts > 0

    @cached_property
    def shown_items(self) -> Ints:
        """The numbers of the items that a model is shown, in order. The nameless item is -1, and comes last."""
        items = np.flatnonzero(self.known_items | (self.shows_new_items and self.test.item_counts > 0))
        return np.append(items, -1) if self.task.cut == "time" and self.shows_nameless_item else items

    @property
    def shown(self) -> Fold:
        """The fold as a model sees it. Under a cut by time, it leaves out the items that are yet to come.

        Even the number of those items would move a model's random draws, and so let the future move its answers.
        The last of `shown_items` stands in for them among the held-out events.
        """
        # A fold that cached itself would be in a reference cycle, and hold its memory until the collector runs.
        return self._without_coming_items if self.task.cut == "time" else self

    @cached_property
    def _without_coming_items(self) -> Fold:
        return _ShownFold(self.ratings, self.roles, self.validation, self.task, self.start, catalogue=self.shown_items)

    def _part(self, events: Bools) -> Ratings:
        return replace(self.ratings.events.subset(events).merged(), task=self.task, scale=self._scale)

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """The rating scale. If it was inferred from the values, it is inferred again without the held-out ones."""
        if not self.ratings.scale_is_inferred:
            return self.ratings.scale
        known = self.ratings.events.subset(self.roles <= GIVEN).merged()
        low, high = inferred_scale(known.values, known.implicit) if len(known) else self.ratings.scale
        return (low, high) if low < high else (low - 1, high + 1)


@dataclass(frozen=True)
class _ShownFold(Fold):
    """A fold whose parts number the items by their places in `catalogue`."""

    catalogue: Ints = field(default_factory=lambda: np.array([-1]))

    @property
    def shown(self) -> Fold:
        return self

    def _part(self, events: Bools) -> Ratings:
        part = super()._part(events).with_catalogue(self.catalogue)
        return replace(part, user_features=self._features[0], item_features=self._features[1])

    @cached_property
    def _features(self) -> tuple[Features, Features]:
        """The users' and the items' features, with those marked that have no event before the cut."""
        known = self.ratings.events.subset(self.roles <= GIVEN)
        items = replace(known.item_features, is_new=known.item_counts == 0).take(self.catalogue)
        return replace(known.user_features, is_new=known.user_counts == 0), items


def without_repeats_tested(events: Ratings, roles: Ints) -> Ints:
    """Return the roles, with UNUSED for each held-out event whose user is known to have had the item."""
    if events.merge_rule is None:
        return roles
    firsts = events.cell_starts()
    is_known = np.repeat(np.logical_or.reduceat(roles <= GIVEN, firsts), np.diff(firsts, append=len(events)))
    return np.where(is_known & (roles == TEST), UNUSED, roles)
