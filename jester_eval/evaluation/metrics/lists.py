"""Metrics of top-N lists. docs/metrics.md says which paper or tool uses which form."""

import math

import numpy as np
from pydantic import PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.metrics.base import Metric
from jester_eval.evaluation.metrics.judged import Hits, JudgedLists

USUAL_LIST_SIZE = 10


class ListMetric(Metric):
    """A mean over the test users who liked at least one held-out item. A subclass gives `measure`."""

    list_size: PositiveInt = USUAL_LIST_SIZE

    counts_every_user = False
    """Whether the mean also counts the test users who liked no held-out item."""

    def measure(self, lists: JudgedLists) -> Floats:
        """Return one number for each list, or NaN to leave its user out of the mean."""
        raise NotImplementedError

    def per_user(self, lists: Hits) -> Floats:
        """Apply the formula, and return NaN for each user who does not count."""
        with np.errstate(invalid="ignore", divide="ignore"):  # A formula may divide by 0 for a user who does not count.
            values = np.array(self.measure(lists), dtype=np.float64)  # type: ignore[arg-type]
        if values.shape == lists.n_liked.shape and not self.counts_every_user:
            values[lists.n_liked == 0] = np.nan
        return self.checked(values, len(lists.n_liked), "list")


class HitMetric(ListMetric):
    """A metric that depends only on the ranks of the held-out items, so a stored run can give it for any group."""

    bounds = (0, 1)


class Precision(HitMetric):
    """The hits divided by N, even if the list is shorter."""

    def measure(self, lists: Hits) -> Floats:
        return lists.n_hits / lists.size


class Recall(HitMetric):
    """The share of the user's liked items that are listed."""

    def measure(self, lists: Hits) -> Floats:
        return lists.n_hits / lists.n_liked


class CappedRecall(HitMetric):
    """The hits divided by the most that a list of N can have, so that a perfect list scores 1."""

    def measure(self, lists: Hits) -> Floats:
        return lists.n_hits / np.minimum(lists.n_liked, lists.size)


class AveragePrecision(HitMetric):
    """The precision at each hit, summed, and divided by the number of liked items."""

    name = "map"
    label = "MAP"

    def measure(self, lists: Hits) -> Floats:
        return _summed_precision(lists) / lists.n_liked


class CappedAveragePrecision(HitMetric):
    """The precision at each hit, summed, and divided by the most hits that a list of N can have."""

    name = "capped_map"
    label = "capped MAP"

    def measure(self, lists: Hits) -> Floats:
        return _summed_precision(lists) / np.minimum(lists.n_liked, lists.size)


class NormalizedDCG(HitMetric):
    """A hit gains 1 / log2(rank + 1). The sum is divided by that of the best possible list."""

    name = "ndcg"
    label = "nDCG"

    def measure(self, lists: Hits) -> Floats:
        discounts = 1 / np.log2(lists.ranks + 1)
        best_sums = np.append(0, np.cumsum(discounts))
        return (lists.hits @ discounts) / best_sums[np.minimum(lists.n_liked, len(discounts))]


class GradedNormalizedDCG(HitMetric):
    """nDCG in which every held-out item gains its rating. A user with no rating above 0 scores 0."""

    name = "graded_ndcg"
    label = "graded nDCG"

    def measure(self, lists: Hits) -> Floats:
        discounts = 1 / np.log2(lists.ranks + 1)
        return np.nan_to_num((lists.gains @ discounts) / (lists.ideal_gains @ discounts))


class ReciprocalRank(HitMetric):
    """1 divided by the rank of the first hit, or 0 if there is none."""

    name = "mrr"
    label = "MRR"

    def measure(self, lists: Hits) -> Floats:
        return (lists.n_hits > 0) / (lists.hits.argmax(axis=1) + 1)


class HitRate(HitMetric):
    """1 if the list has any hit, and otherwise 0."""

    def measure(self, lists: Hits) -> Floats:
        return np.minimum(lists.n_hits, 1.0)


class TruePositiveRate(Recall):
    """recommenderlab's name for recall."""

    name = "tpr"
    label = "TPR"


class FalsePositiveRate(ListMetric):
    """The share of the user's other candidates, those that are no hits, that are listed. As in recommenderlab."""

    name = "fpr"
    label = "FPR"
    higher_is_better = False
    bounds = (0, 1)
    counts_every_user = True

    def measure(self, lists: JudgedLists) -> Floats:
        misses = lists.n_listed - lists.n_hits
        return misses / np.maximum(lists.n_negatives, misses)


class RecommenderlabPrecision(ListMetric):
    """The hits divided by the list's own length. A user who liked nothing scores 0."""

    label = "recommenderlab precision"
    bounds = (0, 1)
    counts_every_user = True

    def measure(self, lists: JudgedLists) -> Floats:
        return lists.n_hits / lists.n_listed


class Popularity(ListMetric):
    """The mean share of the training users who rated a listed item."""

    higher_is_better = False
    bounds = (0, 1)

    def measure(self, lists: JudgedLists) -> Floats:
        return lists.mean_over_items(lists.train.item_counts / _n_raters(lists.train))


class Novelty(ListMetric):
    """The mean of -log2 of a listed item's popularity. An item that nobody rated counts as rated once."""

    bounds = (0, math.inf)

    def measure(self, lists: JudgedLists) -> Floats:
        return lists.mean_over_items(np.log2(_n_raters(lists.train) / np.maximum(lists.train.item_counts, 1)))


class AllUsersPopularity(Popularity):
    """What `popularity` meant in runs of format 2."""

    counts_every_user = True


class AllUsersNovelty(Novelty):
    """What `novelty` meant in runs of format 2."""

    counts_every_user = True


class CatalogueCoverage(Metric):
    """The share of all items that are in some test user's list. It is no mean over users, so it has no interval."""

    list_size: PositiveInt = USUAL_LIST_SIZE

    bounds = (0, 1)

    def of_lists(self, listed_items: Ints, n_items: int) -> float:
        """Return the coverage of an array of users x places, in which -1 marks an empty place."""
        items = listed_items[:, : self.list_size]
        return np.count_nonzero(np.bincount(items[items >= 0])) / n_items


def _summed_precision(lists: Hits) -> Floats:
    """Sum the precision at the rank of each hit."""
    return (lists.hits * np.cumsum(lists.hits, axis=1, dtype=np.int32)) @ (1 / lists.ranks)


def _n_raters(train: Ratings) -> int:
    return int(np.count_nonzero(train.user_counts)) or 1
