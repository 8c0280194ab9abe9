"""Published figures beside our own. docs/published-figures.md names the sources and explains their slips."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from jester_eval.common import catalog
from jester_eval.common.arrays import Floats
from jester_eval.data import Jester5k2016, Ratings, Source
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.models import SVD, ContentSVD, ItemCF, Model, as_model
from jester_eval.models.content.terms import tf_idf
from jester_eval.models.kernels.neighbour_types import Averaging
from jester_eval.models.kernels.neighbours import NeighbourIndex
from jester_eval.splits import Given, Scheme

ITEM_CF, SVD_STUDY, EIGENTASTE = "item CF write-up", "SVD write-up", "Eigentaste paper"
_WRITE_UP_BOUNDS = (-9.95, 9.9)


@dataclass(frozen=True)
class Figure:
    """One published number, and the same number as this package computes it."""

    source: str
    name: str
    published: str
    """As printed there, so that it carries its digits. Empty where nothing was published."""
    computed: float
    tolerance: float | None = None
    """How far the computed number may lie from the published one. With None, every published digit must agree."""
    why_near: str = ""
    """Why the number can only be near the published one."""

    @property
    def shown(self) -> str:
        """The computed number, with as many decimals as the published one."""
        return f"{self.computed:.{len(self.published.partition('.')[2]) if self.published else 6}f}"

    @property
    def agrees(self) -> bool:
        """Whether the two numbers agree, within the tolerance or else in every published digit."""
        if self.tolerance is not None:
            return abs(self.computed - float(self.published)) <= self.tolerance
        return not self.published or float(self.shown) == float(self.published)

    @property
    def verdict(self) -> str:
        """The comparison in words, for the table."""
        return "DIFFERS" if not self.agrees else self.why_near or ("equal" if self.published else "")


def all_figures() -> list[Figure]:
    """Compute every figure. This needs the original Jester files."""
    jester1, jester5k = (catalog.create(Source, name).load() for name in ("jester1", "jester5k_2016"))
    return [*_item_cf(jester1), *_reconstruction(jester5k), *_ubcf(jester5k), *_content(jester5k), *_gauge(jester1)]


def _item_cf(ratings: Ratings) -> Iterator[Figure]:
    """Yield the item CF write-up's similarities and predictions."""
    model = ItemCF(negative=True).fit(ratings)
    similarity = model.similarities(np.arange(ratings.n_items))
    for i, j, published in ((62, 55, "0.2314762"), (1, 2, "0.363"), (1, 3, "0.356"), (1, 4, "0.284")):
        yield Figure(ITEM_CF, f"similarity of j{i} and j{j}", published, similarity[i - 1, j - 1])
    table = {3: {1: "7.42", 2: "7.48", 3: "7.46", 4: "7.37"}, 4: {1: "3.00", 3: "3.34", 4: "3.45", 9: "2.83"}}
    for user, row in table.items():
        predictions = model.predict(ratings, np.full(len(row), user - 1), np.array(list(row)) - 1)
        for (item, published), prediction in zip(row.items(), predictions, strict=True):
            yield Figure(ITEM_CF, f"prediction for u{user} on j{item}", published, prediction)


def _reconstruction(ratings: Ratings) -> Iterator[Figure]:
    """Yield the SVD write-up's ranks and reconstruction errors, with its mistake and without it."""
    for share, published in ((0.8, "35"), (0.9, "57")):
        rank = SVD(share=share).fit(ratings).facts()["rank"]
        yield Figure(SVD_STUDY, f"rank at {share:.0%} of the length", published, rank)
    centred = ratings.user_centred()
    model = SVD().fit(ratings)
    rank = model.vectors.shape[1]
    # The slip depends on the vectors' signs, so it needs R's LAPACK routine and the file's order of rows.
    rows = pd.Index(ratings.user_ids).get_indexer(Jester5k2016().users_in_file_order())
    u, s, v_transposed = np.linalg.svd(ratings.matrix(centred).toarray()[rows], full_matrices=False)
    slipped = np.clip((u[np.argsort(rows), :rank] * s[:rank]) @ v_transposed[:, :rank].T, *_WRITE_UP_BOUNDS)
    errors = _errors((slipped[ratings.users, ratings.items] - centred)[ratings.values != 0])
    for key, published in (("rmse", "5.674937"), ("mse", "32.204910"), ("mae", "4.419600")):
        yield Figure(SVD_STUDY, f"reconstruction {key.upper()}, with the slip", published, errors[key])
    rebuilt = model.predict(ratings, ratings.users, ratings.items) - (ratings.values - centred)
    errors = _errors(np.clip(rebuilt, *_WRITE_UP_BOUNDS) - centred)
    for key in ("rmse", "mse", "mae"):
        yield Figure(SVD_STUDY, f"reconstruction {key.upper()}, done right", "", errors[key])


def _ubcf(ratings: Ratings) -> Iterator[Figure]:
    """Yield the SVD write-up's errors for user-based CF."""
    metrics = _cross_validated(as_model("ubcf_2016"), Given(), ratings)
    for key, published in (("rmse", "4.448626"), ("mae", "3.483096")):
        folds = f"within 2 SD of our folds (SD {metrics[f'{key}_sd']:.3f})"
        name = f"UBCF {key.upper()}, one unseeded fold"
        yield Figure(SVD_STUDY, name, published, metrics[key], 2 * metrics[f"{key}_sd"], folds)


def _content(ratings: Ratings) -> Iterator[Figure]:
    """Yield the figures of the SVD write-up's content model, with its mistake and without it."""
    yield Figure(SVD_STUDY, "content rank", "33", ContentSVD().fit(ratings).facts()["rank"])
    mended = _ContentCosine().fit(ratings)
    unrated = np.nonzero(ratings.matrix(np.ones(len(ratings))).toarray() == 0)
    products, denominators = mended.cosine_parts(ratings, *unrated)
    with np.errstate(all="ignore"):
        largest = np.nanmax(np.log10(np.abs(products)) - mended.topics.shape[1] * np.log10(denominators))
    name = "largest content score, with the slip: log10"
    yield Figure(SVD_STUDY, name, "111", largest, 11, "as absurd; the digits depend on the stop words")
    for name, model in (("content RMSE, slip mended", mended), ("RMSE of user_mean, beside it", as_model("user_mean"))):
        yield Figure(SVD_STUDY, name, "", _cross_validated(model, Given(), ratings)["rmse"])


def _gauge(ratings: Ratings) -> Iterator[Figure]:
    """Yield the Eigentaste paper's errors, with the gauge set given."""
    for name, model, published in (
        ("item means", as_model("item_mean"), "0.203"),
        ("Eigentaste", as_model("eigentaste"), "0.187"),
        ("80 neighbours", _NearestOnGauge(), "0.187"),
        ("gaussian, beside Eigentaste", as_model("gaussian"), "0.187"),
    ):
        nmae = _cross_validated(model, catalog.create(Scheme, "gauge"), ratings)["nmae"]
        yield Figure(EIGENTASTE, f"NMAE of {name}", published, nmae, 0.01, "near; its users are another sample")


class _ContentCosine(Model):
    """The write-up's content model: the user's mean plus the cosine of their topic profile and the item's topics."""

    def fit(self, train: Ratings) -> _ContentCosine:
        model = ContentSVD().fit(train)
        self.topics = tf_idf(train.texts or ())[0] @ model.vectors / model.singular_values[: model.vectors.shape[1]]
        return self

    def cosine_parts(self, given: Ratings, users: np.ndarray, items: np.ndarray) -> tuple[Floats, Floats]:
        """Return the numerator and the denominator of each cell's cosine."""
        profiles = given.matrix(given.user_centred()) @ self.topics / given.n_items
        norms = np.linalg.norm(profiles, axis=1)[users] * np.linalg.norm(self.topics, axis=1)[items]
        return (profiles @ self.topics.T)[users, items], norms

    def predict(self, given: Ratings, users: np.ndarray, items: np.ndarray) -> Floats:
        with np.errstate(invalid="ignore"):
            return given.user_means()[users] + np.divide(*self.cosine_parts(given, users, items))


class _NearestOnGauge(Model):
    """The paper's rival: the mean rating of the 80 users nearest on the given items, here weighted by closeness."""

    def fit(self, train: Ratings) -> _NearestOnGauge:
        self.rows = NeighbourIndex(train.compact().matrix())
        return self

    def predict(self, given: Ratings, users: np.ndarray, items: np.ndarray) -> Floats:
        closeness = self.rows.similarity_to(NeighbourIndex(given.matrix()), "msd")
        return self.rows.average_for_each_row(closeness, users, items, [Averaging(80)]).means[0]


def _cross_validated(model: Model, scheme: Scheme, ratings: Ratings) -> dict[str, float]:
    return cross_validate(model, scheme, scheme.split(ratings), Plan()).metrics


def _errors(errors: Floats) -> dict[str, float]:
    mse = float(np.mean(errors**2))
    return {"rmse": mse**0.5, "mse": mse, "mae": float(np.mean(np.abs(errors)))}
