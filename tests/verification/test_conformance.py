import numpy as np
import pytest

from jester_eval.common import catalog
from jester_eval.models import ItemMean, as_model
from jester_eval.verification import conformance


@pytest.mark.parametrize("check", conformance.CHECKS)
@pytest.mark.parametrize("name", catalog.names("model"))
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


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (Unseeded, conformance.repeats_itself),
        (DropsZeros, conformance.takes_zero_as_a_rating),
        (Infinite, conformance.survives_unrated_items),
        (Silent, conformance.answers_for_new_users),
    ],
)
def test_the_suite_catches_faulty_models(model, check):
    with pytest.raises(conformance.NonConformance):
        check(model())
