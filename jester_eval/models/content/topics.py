"""The SVD write-up's content model: topics from the items' texts."""

from functools import lru_cache
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.baselines import Bias
from jester_eval.models.content.terms import tf_idf
from jester_eval.models.factors.svd import TruncatedSVDModel
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.spectrum import Spectrum, truncated_svd
from jester_eval.models.pictures import Picture, WordLists
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of


class ContentSVD(TruncatedSVDModel):
    """Corrects the bias model by the user's taste for the topics of the items' texts.

    r(u, i) = bias(u, i) + w(u) . t(i), where w(u) is a ridge fit to u's residuals from the bias model.

    t(i) is item i's topic vector at unit length: its row of the truncated SVD of the texts' TF-IDF.
    """

    search_space: ClassVar = {"share": "interval(0.5,0.99)", "penalty": "log(1,100)"}

    penalty: PositiveFloat = 20.0

    def prepare(self, ratings: Ratings) -> None:
        _required_texts(ratings)
        super().prepare(ratings)

    def fit(self, train: Ratings) -> Self:
        spectrum, self.topics = _topics(_required_texts(train), _is_new(train), self.rank, self.share)
        self.keep_spectrum(spectrum)
        self.bias = Bias().fit(train)
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        residuals = given.values - self.bias.means[given.items]
        offsets = given.user_means(residuals, self.bias.user_damping)
        profiles = ridge_rows(given.matrix(residuals - given.per_rating(offsets)), self.topics, self.penalty)
        items = np.column_stack([self.bias.means, np.ones(given.n_items), self.topics])
        items[~self.topics.any(axis=1)] = np.nan
        return Factors(np.column_stack([np.ones(given.n_users), offsets, profiles]), items)

    def similar_items(self) -> Factors:
        return cosines_of(self.topics)

    def side_information(self) -> list[str]:
        return ["item texts"]

    def pictures(self, train: Ratings) -> list[Picture]:
        _, terms = tf_idf(_required_texts(train), _is_new(train))
        top = np.argsort(-np.abs(self.vectors[:, :40]), axis=0)[:6].T
        lists = {f"topic {number}": terms[rows].tolist() for number, rows in enumerate(top, start=1)}
        return [*super().pictures(train), WordLists("Top words of each topic", lists)]


@lru_cache(maxsize=1)
def _topics(
    texts: tuple[str, ...], is_new: tuple[bool, ...], rank: int | None, share: float
) -> tuple[Spectrum, Floats]:
    """Return the SVD of the texts' TF-IDF, and each item's topic vector. It reads no rating, so folds can share it."""
    weights, terms = tf_idf(texts, is_new)
    if not len(terms):
        raise UserError("The item texts hold no words of 3 letters or more. Check data.texts.")
    spectrum = truncated_svd(weights[np.flatnonzero(np.logical_not(is_new))], rank, share)
    topics = weights @ spectrum.vectors
    lengths = np.linalg.norm(topics, axis=1, keepdims=True)
    return spectrum, np.divide(topics, lengths, out=np.zeros_like(topics), where=lengths > 1e-9)


def _is_new(ratings: Ratings) -> tuple[bool, ...]:
    marks = ratings.item_features.is_new
    return (False,) * ratings.n_items if marks is None else tuple(marks.tolist())


def _required_texts(ratings: Ratings) -> tuple[str, ...]:
    """Return the items' texts, and refuse data that has none."""
    if not ratings.texts or not any(ratings.texts):
        raise UserError(
            "content_svd needs a text for each item, and this data has none. "
            "Add data.texts=FILE, with the columns item and text, or leave this model out."
        )
    return ratings.texts
