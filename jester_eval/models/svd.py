"""Truncated SVD of the rating matrix, with three ways to treat the missing cells."""

from __future__ import annotations

from importlib import import_module
from typing import Annotated, Self

import numpy as np
import scipy
from pydantic import Field, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import notice
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.kernels.products import cell_dots
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.spectrum import Spectrum, length_rule, truncated_svd
from jester_eval.models.pictures import Curve, Picture


class Truncated(Model):
    """A model that keeps the leading singular vectors of some matrix."""

    rank: PositiveInt | None = None
    """Null leaves it to the length rule."""
    share: Annotated[float, Field(gt=0, le=1)] = 0.8
    """The length rule: the smallest rank whose singular values have this share of the norm of them all."""

    def prepare(self, ratings: Ratings) -> None:
        import_module("scipy.sparse.linalg")

    def truncate(self, matrix: scipy.sparse.csr_array) -> None:
        self.keep(truncated_svd(matrix, self.rank, self.share))

    def keep(self, spectrum: Spectrum) -> None:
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
        return [Curve("Singular values", "rank", "singular value", values, marks)]


class SVD(Truncated):
    """r(u) = mean(u) + x(u) V V', where x(u) is u's centred ratings with 0 in the missing cells.

    V holds the leading right singular vectors of the training users' x.
    """

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        self.rated = train.item_counts > 0
        self.truncate(train.matrix(train.user_centred()))
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        factors = given.matrix(given.user_centred()) @ self.vectors
        predictions = given.user_means()[users] + cell_dots(factors, self.vectors, users, items)
        return np.where(self.rated[items], predictions, np.nan)


class ImputedSVD(Truncated):
    """recommenderlab's SVD: as `SVD`, with each missing cell of x set to its column's mean."""

    rank: PositiveInt | None = 10

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        centred = train.user_centred()
        means = train.item_means(centred)
        self.rated, self.fill = ~np.isnan(means), np.nan_to_num(means)
        # The filled matrix is sparse deviations plus `fill` in every row. The deviations' columns sum to 0, so
        # one more row of sqrt(users) * fill has the same singular vectors, and nothing has to be dense.
        centred -= self.fill.take(train.items)
        fill_row = scipy.sparse.csr_array(np.sqrt(train.n_users) * self.fill[None])
        self.truncate(scipy.sparse.vstack([train.matrix(centred), fill_row], format="csr"))
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        deviations = given.matrix(given.user_centred() - self.fill[given.items])
        factors = deviations @ self.vectors + self.fill @ self.vectors
        predictions = given.user_means()[users] + cell_dots(factors, self.vectors, users, items)
        return np.where(self.rated[items], predictions, np.nan)


class RidgeSVD(Truncated):
    """r(u, i) = mean(i) + w(u) . f(i), where w(u) is a ridge fit to u's given residuals alone.

    This is probabilistic PCA. The penalty is the noise variance: the mean variance along the discarded
    directions. f(i) is item i's singular vectors, each scaled to the variance that it has above the noise.
    """

    rank: PositiveInt | None = 10

    def fit(self, train: Ratings) -> Self:
        train = train.compact()
        self.means = train.item_means()
        self.truncate(train.matrix(train.values - self.means[train.items]))
        kept, total = self.singular_values[: self.vectors.shape[1]] ** 2 / train.n_users, self.length**2 / train.n_users
        # With nothing discarded, the weakest direction stands for the noise.
        discarded = (total - kept.sum()) / max(train.n_items - len(kept), 1)
        self.noise = discarded if discarded > 1e-9 * total else kept.min() if len(kept) else 1.0
        self.features = self.vectors * np.sqrt(np.maximum(kept - self.noise, 0))
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        residuals = np.nan_to_num(given.values - self.means[given.items])
        factors = ridge_rows(given.matrix(residuals), self.features, self.noise)
        return self.means[items] + cell_dots(factors, self.features, users, items)
