"""From predictions to metrics, whoever made them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from jester_eval.common.arrays import Floats, Ids, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.intervals import LEVELS
from jester_eval.evaluation.lists.making import Lists
from jester_eval.evaluation.lists.metrics import catalogue_coverage, per_user
from jester_eval.evaluation.metrics import MAE, RMSE, Metric, list_metric, metric_named
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import PredictedRatings
from jester_eval.evaluation.statistics import Estimates, resampled_table
from jester_eval.splits import Fold, Split

Columns = dict[str, np.ndarray]


@dataclass
class FoldOutput:
    """What a model gave for one fold."""

    ratings: PredictedRatings | None = None
    lists: Lists | None = None
    bounds: dict[str, Floats] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    facts: dict[str, float] = field(default_factory=dict)

    @property
    def has_answers(self) -> bool:
        if self.ratings is not None and not self.ratings.fallback.all():
            return True
        return self.lists is not None and bool(np.isfinite(self.lists.scores).any())


@dataclass(frozen=True)
class Scores:
    metrics: dict[str, float]
    tables: dict[str, pa.Table]


def fold_value(output: FoldOutput, fold: Fold, plan: Plan) -> float:
    """The plan's metric on one fold."""
    return _FoldSums(output, fold, plan).metrics[plan.goal.name]


def score(outputs: Iterable[tuple[Fold, FoldOutput]], split: Split, plan: Plan) -> Scores:
    """Metrics are pooled over the folds. Only one fold's training set is held at a time."""
    ratings = split.ratings
    folds = [_FoldSums(output, fold, plan) for fold, output in outputs]
    totals: Counter[str] = Counter()
    for fold in folds:
        totals.update(fold.totals)
    metrics = _ratios(totals, ratings) | _catalogue_coverage([fold.lists for fold in folds], ratings, plan)
    metrics |= {key: totals[key] for key in totals if key.endswith(("_seconds", "_ratings"))} | split.user_tally
    metrics |= {key: float(np.mean([fold.metrics.get(key, np.nan) for fold in folds])) for key in folds[0].facts}
    for key in dict.fromkeys(("rmse", "mse", "mae", plan.goal.name)) if len(folds) > 1 else ():
        if key in metrics:
            metrics[f"{key}_sd"] = float(np.std([fold.metrics[key] for fold in folds], ddof=1))
    for number, fold in zip(split.fold_numbers, folds, strict=True):
        logged = {key: value for key, value in fold.metrics.items() if "_at_" not in key or key == plan.goal.name}
        metrics |= {f"fold_{number}.{key}": value for key, value in logged.items()}
    tables = {
        "users": _sums_table("user", [fold.by_user for fold in folds], ratings.user_ids, ratings.user_counts),
        "items": _sums_table("item", [fold.by_item for fold in folds], ratings.item_ids, ratings.item_counts),
        "folds": pa.Table.from_pylist([{"fold": n} | f.totals for n, f in zip(split.fold_numbers, folds, strict=True)]),
    }
    for name in folds[0].rows:
        tables[name] = _rows_table([fold.rows[name] for fold in folds], split)
    with_sums = [RMSE, MAE] * ("rmse" in metrics) + [metric_named(key) for key in folds[0].list_metrics]
    for name in {resampled_table(metric, split.unit) for metric in with_sums}:
        metrics |= _intervals([each for each in with_sums if resampled_table(each, split.unit) == name], tables[name])
    return Scores(metrics, tables)


class _FoldSums:
    """One fold's output as sums: by user, by item and in all. It keeps no reference to the fold."""

    def __init__(self, output: FoldOutput, fold: Fold, plan: Plan) -> None:
        test = fold.test
        self.lists, self.facts = output.lists, output.facts
        self.by_user: Columns = {"tested": test.user_counts}
        self.by_item: Columns = {"tested": test.item_counts}
        self.rows: dict[str, Columns] = {}
        self.list_metrics: list[str] = []
        new_users, new_items = fold.without_history
        self.totals = output.seconds | {"test_ratings": len(test), "new_user_ratings": new_users}
        self.totals["new_item_ratings"] = new_items
        if output.ratings is not None:
            self._add_errors(output.ratings, output.bounds, test)
        if output.lists is not None:
            self._add_lists(output.lists, fold, plan)
        self.totals |= {key: column.sum().item() for key, column in self.by_user.items()}
        coverage = _catalogue_coverage([self.lists], test, plan)
        self.metrics = _ratios(self.totals, test) | coverage | output.seconds | output.facts

    def _add_errors(self, predicted: PredictedRatings, bounds: dict[str, Floats], test: Ratings) -> None:
        errors = np.abs(predicted.values - test.values)
        for metric, values in ((RMSE, errors * errors), (MAE, errors)):
            matrix = test.matrix(values)
            self.by_user[metric.sum_column] = matrix @ np.ones(test.n_items)
            self.by_item[metric.sum_column] = matrix.T @ np.ones(test.n_users)
        covered = errors[~predicted.fallback] if predicted.fallback.any() else errors
        self.totals |= {"covered": len(covered), "covered_squared_error": float(np.einsum("i,i->", covered, covered))}
        for level in LEVELS if bounds else ():
            low, high = bounds[f"low_{level}"], bounds[f"high_{level}"]
            self.totals[f"interval_{level}_coverage"] = int(np.sum((low <= test.values) & (test.values <= high)))
            self.totals[f"interval_{level}_width"] = float((high - low).sum())
        cells = {"user": test.users, "item": test.items, "rating": test.values}
        self.rows["predictions"] = cells | {"prediction": predicted.values, "fallback": predicted.fallback} | bounds

    def _add_lists(self, lists: Lists, fold: Fold, plan: Plan) -> None:
        liked = fold.test.subset(fold.test.values >= fold.train.liked_from)
        for name, values in per_user(lists, liked, fold.train, plan.top_n).items():
            metric, defined = metric_named(name), ~np.isnan(values)
            self.list_metrics.append(name)
            for column, entries in ((metric.sum_column, values[defined]), (metric.count_column, np.int32(1))):
                self.by_user[column] = np.zeros(liked.n_users, entries.dtype)
                self.by_user[column][lists.users[defined]] = entries
        rows, places = np.nonzero(lists.items >= 0)
        users, items = lists.users[rows].astype(np.int32), lists.items[rows, places]
        self.rows["lists"] = {
            "user": users,
            "rank": places.astype(np.int32) + 1,
            "item": items,
            "score": lists.scores[rows, places],
            "item_ratings": fold.train.item_counts[items],
            "hit": liked.matrix(np.ones(len(liked), dtype=bool))[users, items] if len(users) else users > 0,
        }


def _intervals(metrics: list[Metric], table: pa.Table) -> dict[str, float]:
    """All from one set of resamples."""
    sums, counts = (
        np.column_stack([table[getattr(metric, column)].to_numpy() for metric in metrics])
        for column in ("sum_column", "count_column")
    )
    estimates = Estimates.of_mean(sums, counts, np.array([metric.root for metric in metrics]))
    ends = {
        "low": np.maximum(estimates.values - estimates.margins(), 0),
        "high": estimates.values + estimates.margins(),
    }
    return {f"{metric.name}_ci_{end}": float(ends[end][n]) for n, metric in enumerate(metrics) for end in ends}


def _ratios(totals: dict[str, float] | Counter[str], ratings: Ratings) -> dict[str, float]:
    """`rmse_covered` leaves out the cells where the model had no answer."""
    metrics: dict[str, float] = {}
    if RMSE.sum_column in totals:
        mse, mae = (totals[metric.sum_column] / totals["tested"] for metric in (RMSE, MAE))
        metrics |= {
            "rmse": mse**0.5,
            "mse": mse,
            "mae": mae,
            "nmae": mae / (ratings.scale[1] - ratings.scale[0]) if mae else 0.0,
            "coverage": totals["covered"] / totals["tested"],
            "rmse_covered": _ratio(totals["covered_squared_error"], totals["covered"]) ** 0.5,
        }
    metrics |= {key: totals[key] / totals["tested"] for key in totals if key.startswith("interval_")}
    of_lists: list[Metric] = [metric_named(key.removesuffix("_count")) for key in totals if key.endswith("_count")]
    return metrics | {each.name: _ratio(totals[each.sum_column], totals[each.count_column]) for each in of_lists}


def _ratio(total: float, count: float) -> float:
    return total / count if count else np.nan


def _catalogue_coverage(lists: list[Lists | None], ratings: Ratings, plan: Plan) -> dict[str, float]:
    if not (listed := [each.items for each in lists if each is not None]):
        return {}
    items = np.concatenate(listed)
    return {
        list_metric("catalogue_coverage", n).name: catalogue_coverage(items, ratings.n_items, n) for n in plan.top_n
    }


def _sums_table(kind: str, folds: list[Columns], ids: Ids, n_ratings: Ints) -> pa.Table:
    """A row for each tested user or item. Comparisons and reports need no more than this."""
    sums = {key: np.sum([fold[key] for fold in folds], axis=0) for key in folds[0]}
    return pa.table({kind: pa.array(ids, pa.string()), "ratings": n_ratings} | sums).filter(sums["tested"] > 0)


def _rows_table(folds: list[Columns], split: Split) -> pa.Table:
    """The folds' rows one after another, with ids in place of numbers. Nothing is copied."""
    ids = {"user": pa.array(split.ratings.user_ids, pa.string()), "item": pa.array(split.ratings.item_ids, pa.string())}
    return pa.concat_tables(
        pa.table(
            {"fold": np.full(len(rows["user"]), number, dtype=np.int32)}
            | rows
            | {kind: pa.DictionaryArray.from_arrays(rows[kind], names) for kind, names in ids.items()}
        )
        for number, rows in zip(split.fold_numbers, folds, strict=True)
    )
