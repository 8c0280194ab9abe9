"""Scoring one fold: from a model's predictions and lists to the sums and rows of a run's tables."""

from dataclasses import dataclass, field

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.evaluation.intervals import LEVELS
from jester_eval.evaluation.item_groups import ITEM_GROUPS, count_ranges, item_groups
from jester_eval.evaluation.lists.making import Lists
from jester_eval.evaluation.lists.metrics import judge_lists, judged_by, shortened
from jester_eval.evaluation.metrics import (
    CatalogueCoverage,
    HitMetric,
    JudgedLists,
    JudgedRatings,
    ListMetric,
    RatingMetric,
    is_built_in,
)
from jester_eval.evaluation.metrics.judged import read_only
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import PredictedRatings
from jester_eval.splits import Fold
from jester_eval.splits.split import Unit

Columns = dict[str, np.ndarray]


@dataclass
class FoldOutput:
    """What a model gave for one fold."""

    ratings: PredictedRatings | None = None
    lists: Lists | None = None
    bounds: dict[str, Floats] = field(default_factory=dict)
    """The ends of each prediction's intervals, such as `low_80`."""
    seconds: dict[str, float] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)

    @property
    def has_answers(self) -> bool:
        """Whether the model predicted any rating itself, or gave any listed item a score."""
        if self.ratings is not None and not self.ratings.fallback.all():
            return True
        return self.lists is not None and bool(np.isfinite(self.lists.scores).any())


def fold_value(output: FoldOutput, fold: Fold, plan: Plan) -> float:
    """Compute the plan's metric on one fold, and no other metric."""
    goal = plan.goal
    if isinstance(goal, RatingMetric) and output.ratings is not None:
        sums = goal.sums(_judged_ratings(output.ratings, fold))
        count = sums[goal.count_column].sum() if goal.count_column in sums else len(fold.test)
        return goal.mean(float(sums[goal.sum_column].sum()), float(count))
    if isinstance(goal, ListMetric) and output.lists is not None:
        values = goal.per_user(shortened(_judged_lists(output.lists, fold), goal.list_size))
        return goal.mean(float(np.nansum(values)), int(np.count_nonzero(~np.isnan(values))))
    if isinstance(goal, CatalogueCoverage) and output.lists is not None:
        return goal.of_lists(output.lists.items, fold.test.n_items)
    return np.nan


class FoldScores:
    """Turns one fold's predictions and lists into the sums and rows of a run's tables.

    It keeps no reference to the fold, so the training set can be freed. docs/formats.md describes the columns.
    """

    def __init__(self, output: FoldOutput, fold: Fold, plan: Plan, unit: Unit) -> None:
        test = fold.test
        self.users = np.flatnonzero(test.user_counts).astype(np.int32)
        self.listed_items = None if output.lists is None else output.lists.items
        self.seconds, self.facts = output.seconds, output.facts
        self.by_user: Columns = {"tested": test.user_counts[self.users]}
        """The sums of each of `users`."""
        self.by_item: Columns = {"tested": test.item_counts}
        """The sums of each item of the data."""
        self.rows: dict[str, Columns] = {
            "user_folds": {"user": self.users, "history": fold.given.user_counts[self.users]}
        }
        """This fold's rows of the run's other tables, by the table's name."""
        new_users, new_items = fold.without_history
        self.totals: dict[str, float] = {
            "test_ratings": len(test),
            "new_user_ratings": new_users,
            "new_item_ratings": new_items,
        }
        """The sums of the whole fold."""
        groups = item_groups(fold.train.item_counts)
        self.item_group_ranges = count_ranges(fold.train.item_counts, groups)
        if output.ratings is not None:
            self._add_ratings(output.ratings, fold, plan, groups[test.items], unit)
            self._add_prediction_intervals(output.bounds, test.values)
        if output.lists is not None:
            judged = _judged_lists(output.lists, fold)
            self._add_list_metrics(judged, plan)
            self._add_held_out_ranks(judged, plan, groups[test.items])
            self._add_lists(output.lists, judged)
        self.totals |= output.seconds | {key: column.sum().item() for key, column in self.by_user.items()}

    def _add_ratings(self, predicted: PredictedRatings, fold: Fold, plan: Plan, groups: Ints, unit: Unit) -> None:
        test, judged = fold.test, _judged_ratings(predicted, fold)
        sums: Columns = {
            column: values for metric in plan.rating_metrics for column, values in metric.sums(judged).items()
        }
        for column, values in sums.items():
            matrix = test.matrix(values)
            self.by_user[column] = (matrix @ np.ones(test.n_items))[self.users]
            self.by_item[column] = matrix.T @ np.ones(test.n_users)
        is_covered = ~predicted.fallback
        self.totals["covered"] = int(np.count_nonzero(is_covered))
        self.totals["covered_squared_error"] = float(sums["squared_error"].sum(where=is_covered))
        cells = {"user": test.users, "item": test.items, "rating": test.values}
        self.rows["predictions"] = cells | {"prediction": predicted.values, "fallback": predicted.fallback}

        user_rows = np.repeat(np.arange(len(self.users), dtype=np.int32), self.by_user["tested"])
        sums["covered"] = is_covered
        if unit == "items":  # The tests leave out whole items, so a user's ratings cannot be added up.
            keys = {"user_fold": user_rows, "item": test.items, "item_group": groups}
            self.rows["error_sums"] = keys | {"tested": np.ones(len(test), dtype=np.int64)} | sums
        else:
            self.rows["error_sums"] = _sums_by_user_and_item_group(user_rows, groups, sums)

    def _add_prediction_intervals(self, bounds: dict[str, Floats], actual: Floats) -> None:
        self.rows["predictions"] |= bounds
        for level in LEVELS if bounds else ():
            low, high = bounds[f"low_{level}"], bounds[f"high_{level}"]
            self.totals[f"interval_{level}_coverage"] = int(np.sum((low <= actual) & (actual <= high)))
            self.totals[f"interval_{level}_width"] = float((high - low).sum())

    def _add_list_metrics(self, judged: JudgedLists, plan: Plan) -> None:
        by_size = {size: shortened(judged, size) for size in plan.top_n}
        for metric in plan.list_metrics:
            values = metric.per_user(by_size[metric.list_size])
            is_counted = ~np.isnan(values)
            self.by_user[metric.sum_column] = np.where(is_counted, values, 0)
            self.by_user[metric.count_column] = is_counted.astype(np.int32)
            if not (isinstance(metric, HitMetric) and is_built_in(metric)):  # The others follow from the ranks.
                self.rows["user_folds"][metric.name] = values

    def _add_held_out_ranks(self, judged: JudgedLists, plan: Plan, groups: Ints) -> None:
        """Keep the ranks from which any group's list metrics can be computed later.

        The formula of a user's own metric may not be at hand then, so its value for each item group is kept too.
        """
        ranks = judged.held_out_ranks
        columns = {"user_fold": ranks.rows, "item_group": groups, "rating": ranks.ratings, "liked": ranks.is_liked}
        columns["rank"] = ranks.ranks
        own_metrics = [each for each in plan.list_metrics if not is_built_in(each)]
        columns |= {metric.name: np.full(len(groups), np.nan) for metric in own_metrics}
        for group in np.unique(groups) if own_metrics else ():
            in_group = groups == group
            of_group = judged_by(judged, in_group)
            for metric in own_metrics:
                values = metric.per_user(shortened(of_group, metric.list_size))
                columns[metric.name][in_group] = values[ranks.rows[in_group]]
        matters = np.flatnonzero((ranks.is_liked | (ranks.ratings > 0)) & (ranks.n_liked > 0)[ranks.rows])
        self.rows["held_out_ranks"] = {name: column[matters] for name, column in columns.items()}

    def _add_lists(self, lists: Lists, judged: JudgedLists) -> None:
        rows, places = np.nonzero(judged.is_listed)
        items = lists.items[rows, places]
        self.rows["lists"] = {
            "user": self.users[rows],
            "rank": places.astype(np.int32) + 1,
            "item": items,
            "score": lists.scores[rows, places],
            "item_ratings": judged.train.item_counts[items],
            "hit": judged.hits[rows, places],
        }


def _judged_ratings(predicted: PredictedRatings, fold: Fold) -> JudgedRatings:
    return JudgedRatings(read_only(predicted.values), fold.test, fold.train)


def _judged_lists(lists: Lists, fold: Fold) -> JudgedLists:
    return judge_lists(lists, fold.test, fold.given, fold.train, fold.train.liked_from)


def _sums_by_user_and_item_group(user_rows: Ints, groups: Ints, columns: Columns) -> Columns:
    """Add up columns that have an entry for each rating, with a row for each user and item group that has any."""
    keys = user_rows.astype(np.int64) * len(ITEM_GROUPS) + groups
    tested = np.bincount(keys)
    present = np.flatnonzero(tested)
    rows, row_groups = np.divmod(present, len(ITEM_GROUPS))
    sums: Columns = {name: np.bincount(keys, column)[present] for name, column in columns.items()}
    labels: Columns = {"user_fold": rows.astype(np.int32), "item_group": row_groups.astype(np.int8)}
    return labels | {"tested": tested[present]} | sums
