"""The base class of the rating models that predict by dot products."""

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.scorers import Factors


class FactorModel(Model):
    """Predicts a rating as the dot product of a user's vector and an item's, and orders lists by that prediction."""

    def list_scorer(self, given: Ratings) -> Factors:
        """Return the vectors of the users in `given`, and of all items."""
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self.list_scorer(given).cells(users, items)
