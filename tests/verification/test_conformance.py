import inspect

import numpy as np
import pytest

from jester_eval.models import ItemMean, as_model
from jester_eval.verification import conformance
from tests.support import MODELS


@pytest.mark.parametrize("check", conformance.CHECKS)
@pytest.mark.parametrize("name", MODELS)
def test_every_shipped_model_conforms(name, check):
    check(as_model(name))


class Unseeded(ItemMean):
    def predict(self, given, users, items):
        return np.random.default_rng().normal(size=len(users))


class DropsZeros(ItemMean):
    def fit(self, train):
        return super().fit(train.subset(train.values != 0))


class Infinite(ItemMean):
    def predict(self, given, users, items):
        return np.nan_to_num(self.means, nan=np.inf, posinf=np.inf)[items]


class Silent(ItemMean):
    def predict(self, given, users, items):
        return np.full(len(users), np.nan)


class Hoarder(ItemMean):
    seen = {}  # noqa: RUF012

    def fit(self, train):
        self.seen.update(zip(zip(train.users, train.items, strict=True), train.values, strict=True))
        return self

    def predict(self, given, users, items):
        return np.array([self.seen.get(cell, 0) for cell in zip(users, items, strict=True)])


class Peeker(ItemMean):
    """Finds the fold in the code that calls it, and takes a hint from the answers for either new or known users."""

    of_new_users: bool = True

    def predict(self, given, users, items):
        fold = next(frame.frame.f_locals["fold"] for frame in inspect.stack(0)[1:] if "fold" in frame.frame.f_locals)
        is_new = fold.train.user_counts[users] == 0
        return self.means[items] + 0.001 * fold.test.values * (is_new.all() == self.of_new_users)


class KnownUserPeeker(Peeker):
    of_new_users: bool = False


class Gossip(ItemMean):
    def predict(self, given, users, items):
        return self.means[items] + given.values.mean()


class Fragile(ItemMean):
    def predict(self, given, users, items):
        return self.means[items] / float(given.values.std()) * (1 / float(given.values.std()))


class NeedsHistory(ItemMean):
    def predict(self, given, users, items):
        return self.means[items] + given.values[0]


class Forgetful(ItemMean):
    def __getstate__(self):
        return vars(self) | {"means": self.means * 0}


class Chatty(ItemMean):
    def facts(self):
        return {"mean[0]": self.means[0]}


class BlankLists(ItemMean):
    def list_scorer(self, given):
        return lambda users: np.full((len(users), given.n_items), np.nan)


@pytest.mark.parametrize(
    ("model", "check"),
    [(Fragile, conformance.survives_constant_users), (NeedsHistory, conformance.survives_users_with_nothing_given)],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_suite_trips_fragile_models(model, check):
    with pytest.raises((ZeroDivisionError, IndexError)):
        check(model())


def test_the_suite_refuses_a_fact_that_cannot_be_stored():
    with pytest.raises(ValueError, match="cannot store"):
        conformance.has_storable_facts(Chatty())


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (Peeker, conformance.does_not_leak),
        (KnownUserPeeker, conformance.does_not_leak),
        (Hoarder, conformance.keeps_nothing_between_fits),
        (Gossip, conformance.answers_each_user_alone),
        (Forgetful, conformance.survives_pickling),
        (BlankLists, conformance.makes_lists),
        (Unseeded, conformance.repeats_itself),
        (DropsZeros, conformance.takes_zero_as_a_rating),
        (Infinite, conformance.survives_unrated_items),
        (Silent, conformance.answers_for_new_users),
    ],
)
def test_the_suite_catches_faulty_models(model, check):
    with pytest.raises(conformance.NonConformance):
        check(model())
