"""Truncated SVD of the rating matrix, with four ways to treat the missing cells."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from typing import Annotated, ClassVar, Self

import numpy as np
import scipy
from pydantic import Field, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.progress import notice
from jester_eval.data import Ratings
from jester_eval.models.baselines import Bias
from jester_eval.models.factors.base import FactorModel
from jester_eval.models.kernels.products import CellDots
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.spectrum import Spectrum, length_rule, load_libraries, truncated_svd
from jester_eval.models.pictures import Curve, Picture
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of
from jester_eval.models.variants import SearchSpace, predict_in_groups, settings_but


class TruncatedSVDModel(FactorModel):
    """A model that keeps the leading singular vectors of some matrix."""

    goes_by_history: ClassVar[bool] = True

    rank: PositiveInt | None = None
    """How many singular vectors to keep. With null, `share` decides."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The length rule: the smallest rank whose singular values have this share of the norm of them all."""

    def prepare(self, ratings: Ratings) -> None:
        load_libraries(min(ratings.n_users, ratings.n_items), self.rank)

    def keep_spectrum(self, spectrum: Spectrum) -> None:
        """Store the decomposition, and tell the user if it stopped short of the share that they asked for."""
        self.vectors, self.singular_values, self.length = spectrum.vectors, spectrum.singular_values, spectrum.length
        kept = self.facts()
        if self.rank is None and kept["length_share"] < self.share - 1e-6:
            notice(
                f"On a matrix this large the length rule stops at rank {kept['rank']}, with "
                f"{kept['length_share']:.0%} of the length. Set model.rank for another rank."
            )

    def facts(self) -> dict[str, float]:
        rank = self.vectors.shape[1]
        share = np.linalg.norm(self.singular_values[:rank]) / self.length if self.length else 1
        return {"rank": rank, "length_share": float(share)}

    def pictures(self, train: Ratings) -> list[Picture]:
        values = self.singular_values
        reached = [share for share in (0.8, 0.9) if np.linalg.norm(values) > share * self.length]
        marks = {f"{share:.0%} of the length": length_rule(values, self.length, share) for share in reached}
        caption = "Largest first. A dashed line marks the rank that holds that share of their Euclidean length."
        return [Curve("Singular values", "rank", "singular value", values, marks, caption)]


class RatingSVD(TruncatedSVDModel):
    """A truncated SVD of the ratings.

    A subclass says which matrix to decompose, and how a user's given ratings become that user's factors.
    """

    search_space: ClassVar[SearchSpace] = {"rank": [2, 3, 5, 7, 10, 15, 20, 35]}

    def centre(self, train: Ratings) -> scipy.sparse.csr_array:
        """Learn the means or biases to subtract from the ratings, and return the matrix to decompose."""
        raise NotImplementedError

    def fold_in(self, given: Ratings) -> Callable[[Self], Factors]:
        """Return a function that gives the factors of the users in `given`, for this model or a copy of lower rank.

        The work that does not depend on the rank is done here, once, so that tuning can try many ranks cheaply.
        """
        raise NotImplementedError

    def fit(self, train: Ratings) -> Self:
        self.keep_spectrum(truncated_svd(self.centre(train.compact()), self.rank, self.share))
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        return self.fold_in(given)(self)

    @classmethod
    def predict_variants(
        cls, variants: Sequence[Self], train: Ratings, given: Ratings, users: Ints, items: Ints
    ) -> Iterator[Floats]:
        """Decompose once at the highest rank, and predict for each variant from the leading vectors."""

        def predict_group(group: list[Self]) -> Iterator[Floats]:
            widest = max(group, key=lambda variant: variant.rank or variant.share).replace().fit(train)
            factors_of, dots = widest.fold_in(given), CellDots(users, items, given.n_users, given.n_items)
            for variant in group:
                narrower = copy(widest)
                vars(narrower).update(variant.values())
                rank = variant.rank or length_rule(widest.singular_values, widest.length, variant.share)
                narrower.vectors = widest.vectors[:, :rank]
                factors = factors_of(narrower)
                yield dots(factors.users, factors.items)

        def key(variant: Self) -> Hashable:
            return variant.rank is None, settings_but(variant, "rank", "share", "penalty")

        return predict_in_groups(variants, key, predict_group)

    def projection_factors(self, tastes: Floats, user_means: Floats, is_rated: Bools) -> Callable[[Self], Factors]:
        """Return `fold_in`'s function for users who were projected onto the vectors. Unrated items get no answer."""
        gaps = np.where(is_rated, 0.0, np.nan)
        return lambda model: Factors(tastes[:, : model.vectors.shape[1]], model.vectors).plus(user_means, gaps)

    def similar_items(self) -> Factors:
        """Compare items by the cosine of their columns in the truncated matrix."""
        return cosines_of(self.vectors * self.singular_values[: self.vectors.shape[1]])


class SVD(RatingSVD):
    """Predicts by projecting a user's centred ratings onto the leading singular vectors.

    r(u) = mean(u) + x(u) V V', where x(u) is u's centred ratings with 0 in the missing cells.

    V holds the leading right singular vectors of the training users' x.
    """

    def centre(self, train: Ratings) -> scipy.sparse.csr_array:
        self.rated = train.item_counts > 0
        return train.matrix(train.user_centred())

    def fold_in(self, given: Ratings) -> Callable[[Self], Factors]:
        return self.projection_factors(
            given.matrix(given.user_centred()) @ self.vectors, given.user_means(), self.rated
        )


class RidgeSVD(RatingSVD):
    """An SVD that fits a new user to the ratings that they gave, and ignores the missing ones.

    r(u, i) = mean(i) + w(u) . f(i), where w(u) is a ridge fit to u's given residuals alone.

    This is probabilistic PCA (Tipping and Bishop, 1999). The penalty is the noise variance: the mean variance along
    the discarded directions. f(i) is item i's singular vectors, each scaled to its variance above the noise.
    """

    rank: PositiveInt | None = 10

    def centre(self, train: Ratings) -> scipy.sparse.csr_array:
        self.means, self.n_users = train.item_means(), train.n_users
        return train.matrix(train.values - self.means[train.items])

    def fold_in(self, given: Ratings) -> Callable[[Self], Factors]:
        residuals = given.matrix(np.nan_to_num(given.values - self.means[given.items]))

        def factors(model: Self) -> Factors:
            scales, noise = model._scales_and_noise()
            tastes = ridge_rows(residuals, model.vectors, noise, scales)
            return Factors(tastes * scales, model.vectors).plus(np.zeros(given.n_users), self.means)

        return factors

    def _scales_and_noise(self) -> tuple[Floats, float]:
        """Return each vector's scale and the noise variance, as probabilistic PCA derives them from the SVD."""
        kept, total = self.singular_values[: self.vectors.shape[1]] ** 2 / self.n_users, self.length**2 / self.n_users
        # With nothing discarded, the weakest direction stands for the noise.
        discarded = (total - kept.sum()) / max(len(self.means) - len(kept), 1)
        noise = discarded if discarded > 1e-9 * total else kept.min() if len(kept) else 1.0
        return np.sqrt(np.maximum(kept - noise, 0)), noise


class BiasedSVD(RatingSVD):
    """Corrects the bias model by an SVD of its errors.

    r(u, i) = bias(u, i) + w(u) . f(i), where w(u) is a ridge fit to u's given residuals from the bias model.

    f(i) is item i's row of V S in the SVD of the training residuals, with 0 in the missing cells. It is scaled
    so that, untruncated, its squared length would be 1 on average.
    """

    search_space: ClassVar[SearchSpace] = {"rank": [3, 5, 10, 20, 35], "penalty": [1, 2, 3, 5, 10]}

    rank: PositiveInt | None = 10
    penalty: PositiveFloat = 3.0

    def centre(self, train: Ratings) -> scipy.sparse.csr_array:
        self.bias, self.rated = Bias().fit(train), train.item_counts > 0
        return train.matrix(self.bias.residuals(train))

    def fold_in(self, given: Ratings) -> Callable[[Self], Factors]:
        residuals = given.matrix(self.bias.residuals(given))
        biases = self.bias.user_offsets(given), np.where(self.rated, self.bias.means, np.nan)
        all_scales = self.singular_values / self.length * np.sqrt(self.rated.sum())

        def factors(model: Self) -> Factors:
            scales = all_scales[: model.vectors.shape[1]]
            tastes = ridge_rows(residuals, model.vectors, model.penalty, scales)
            return Factors(tastes * scales, model.vectors).plus(*biases)

        return factors
