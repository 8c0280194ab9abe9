"""`split=last`: each user's latest events are held out. It needs their order, but no clock."""

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Task
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Split


class Last(Scheme):
    """Holds out each user's latest events. A user who would have none left to train on only trains."""

    held_out: PositiveInt = 1
    given: NonNegativeInt = 0
    """How many events before the held-out ones are shown with the question, but not trained on."""

    def divide_events(self, ratings: Ratings, reserved: Bools, seed: int, repeats: bool) -> Split:
        events = ratings.events
        times = events.require_order("split=last")
        # Without repeats, a user's steps are the first events of their items.
        steps, positions = (events, np.arange(len(events))) if repeats else (ratings, ratings.earliest_events())
        age = _ranks_from_latest(steps, times[positions], seed)
        counts, hidden = steps.per_rating(steps.user_counts), self.held_out + self.given
        if counts.max() <= hidden:
            settings = f"split.held_out={self.held_out}" + (f" and split.given={self.given}" if self.given else "")
            raise UserError(f"No user has more events than {settings} would hide. Lower that, or use split=ratings.")
        roles = np.where((age >= hidden) | (counts <= hidden), TRAIN, np.where(age < self.held_out, TEST, GIVEN))
        validation = (roles == TRAIN) & (age < hidden + self.held_out) & (counts > hidden + self.held_out)
        if steps is not events:
            roles, validation = _with_repeats(ratings, times, roles, validation)
        return Split(ratings, roles[None], validation=validation[None], task=Task("last", held_out=self.held_out))

    def describe(self) -> str:
        latest = "latest event" if self.held_out == 1 else f"{self.held_out} latest events"
        shown = f", and showed the {self.given} before without training on them" if self.given else ""
        return f"one split that held out each user's {latest}{shown}"


def _ranks_from_latest(ratings: Ratings, times: Floats, seed: int) -> Ints:
    """Number each user's ratings from 0 for the latest. Ties fall at random, since ids often follow popularity."""
    order = np.lexsort((np.random.default_rng([seed, 6]).random(len(ratings)), -times, ratings.users))
    ranks = np.empty(len(ratings), dtype=np.int32)
    ranks[order] = np.arange(len(ratings)) - ratings.per_rating(ratings.starts[:-1])
    return ranks


def _with_repeats(ratings: Ratings, times: Floats, roles: Ints, validation: Bools) -> tuple[Ints, Bools]:
    """Extend the cells' roles to their repeats. A repeat is no more visible than the items that came before it."""
    first_times = times[ratings.earliest_events()]

    def follows(cells: Bools) -> Bools:
        """For each event, whether it comes after its user's first event among those cells."""
        earliest = np.full(ratings.n_users, np.inf)
        np.minimum.at(earliest, ratings.users[cells], first_times[cells])
        return times > ratings.events.per_rating(earliest)

    event_roles = ratings.per_event(roles).copy()
    event_roles[(event_roles == TRAIN) & follows(roles == GIVEN)] = GIVEN
    event_roles[(event_roles != TEST) & follows(roles == TEST)] = UNUSED
    return event_roles, (ratings.per_event(validation) | follows(validation)) & (event_roles == TRAIN)
