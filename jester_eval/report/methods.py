"""The methods paragraph of a leaderboard. Each sentence is drawn from its runs, or left out."""

import math
from collections import defaultdict
from collections.abc import Iterable

from jester_eval.common.settings import TARGET
from jester_eval.common.text import name_some, sentences
from jester_eval.evaluation.search import DEFAULT_TRIALS
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.report.tables import corrected_over, entries_with_lists
from jester_eval.runs.labels import pairs
from jester_eval.runs.result import Result
from jester_eval.study.ranking import Ranking
from jester_eval.study.titles import data_filters, rows_word


def methods(board: Ranking) -> str:
    """Describe the data, the split, the tuning, the scoring and the statistics, as a paper's methods section would."""
    parts = (_data, _filters, _split, _held_out, _side_information, _tuning, _scoring, _statistics, _software)
    return " ".join(sentence for part in parts for sentence in part(board))


def _data(board: Ranking) -> Iterable[str]:
    data, count = board.leader.record.data, len(board.entries)
    kind = "distinct interactions" if data.implicit else f"ratings on a scale of {data.scale[0]:g} to {data.scale[1]:g}"
    yield (
        f"We evaluated {count} {'model' if count == 1 else 'model configurations'} on {board.data_name} "
        f"({data.ratings:,} {kind}, by {data.users:,} users on {data.items:,} items)."
    )


def _filters(board: Ranking) -> Iterable[str]:
    """Yield a sentence for each filter that left out rows, users or items."""
    record = board.leader.record
    for column, values in (record.data_config.get("keep") or {}).items():
        wanted = " or ".join(map(str, values)) if isinstance(values, list) else values
        yield f"Only the rows whose {column} is {wanted} were kept."
    filters = data_filters(record)
    when = (
        " before a fold's cut"
        if "task" in record.fingerprints and record.split_config[TARGET].endswith(".Time")
        else ""
    )
    for kind in ("user", "item"):
        if least := filters.get(f"min_{kind}_ratings"):
            yield f"{kind.capitalize()}s with fewer than {least} {rows_word(record)}{when} were left out."


def _split(board: Ranking) -> Iterable[str]:
    """Yield the sentences that describe the split."""
    record, metrics = board.leader.record, board.leader.metrics
    is_confirmation = record.split_config["score_reserved"]
    # For a confirmation, release 0.1.0 stored the protocol of the sweep that it confirmed.
    protocol = "one fit" if is_confirmation and _is_from_first_release(board.leader) else record.protocol
    seeds = f"{'seed' if len(board.seeds) == 1 else 'seeds'} {', '.join(map(str, board.seeds))}"
    yield f"We used {protocol} ({seeds})."
    if len({str(result.record.rival_settings) for result in board.results}) > 1:
        settings = " and ".join(record.rival_settings)
        yield f"That describes {board.leader.label}; the other rows used the {settings} that their labels show."
    counts = sorted({len(entry.runs) for entry in board.entries})
    if counts[-1] > 1:
        runs = counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        yield f"Each figure is the mean of a configuration's {runs} runs, which differ only in their seeds."
    if is_confirmation:
        yield "Only the reserved users were tested."
        return
    if reserve := record.split_config["reserve"]:
        yield f"{100 * reserve:g}% of the users were set aside, and took no part."
    if metrics["train_only_users"]:
        yield f"{metrics['train_only_users']:,.0f} users were used for training only{_on_average(board)}."


def _held_out(board: Ranking) -> Iterable[str]:
    leader = board.leader
    total, folds, rows = leader.metrics["test_ratings"], len(leader.record.chosen), rows_word(leader.record)
    folds_may_overlap = folds > 1 and any(key in leader.record.split_config for key in ("repeats", "path"))
    distinct = _distinct_held_out(board) if folds_may_overlap and "predictions" in leader.record.tables else None
    count = f"{distinct:,.0f} distinct" if distinct and distinct < total else f"{total:,.0f}"
    subject = "It was scored on" if len(board.entries) == 1 else "All were scored on the same"
    yield f"{subject} {count} held-out {rows} of {leader.metrics['test_users']:,.0f} users{_on_average(board)}."
    if folds_may_overlap and distinct != total:
        yield f"One that several of the {folds} folds held out counts once in each, which makes {total:,.0f} in all."


def _distinct_held_out(board: Ranking) -> float:
    """Count the different (user, item) pairs that were held out, on average over the seeds."""
    tables = [run.table("predictions").select(["user", "item"]) for run in board.entries[0].runs]
    return sum(table.group_by(["user", "item"]).aggregate([]).num_rows for table in tables) / len(tables)


def _on_average(board: Ranking) -> str:
    return ", on average over the seeds" if board.has_several_splits else ""


def _is_from_first_release(run: Result) -> bool:
    """Whether release 0.1.0 made the run. It was the only one that kept no table of sums by fold."""
    return "folds" not in run.record.tables


def _side_information(board: Ranking) -> Iterable[str]:
    inputs = [" and ".join(dict.fromkeys(run.record.side_information)) for run in board.results]
    for used, labels in _labels_by_phrase(board, inputs).items():
        yield f"{labels} also used {used}."
    if any(map(_is_from_first_release, board.results)):
        yield "Runs by release 0.1.0 did not record whether they used item texts."
    elif not all(inputs):
        yield f"No {'other model' if any(inputs) else 'model'} reported using side information."


def _tuning(board: Ranking) -> Iterable[str]:
    searches = _labels_by_phrase(board, [_search(run) for run in board.results])
    if searches:
        yield "Tuning was done inside each fold, on a validation split of its training data."
    for search, labels in searches.items():
        yield f"{labels} {search}."
    if not all(run.record.plan.tune for run in board.results):
        yield "The others had their settings given." if searches else "No setting was searched by the evaluation."


def _search(run: Result) -> str:
    """Describe what tuning tried for a run. It is empty for one that was not tuned."""
    plan = run.record.plan
    if not plan.tune:
        return ""
    is_grid = all(isinstance(values, list) for values in plan.tune.values())
    size = math.prod(map(len, plan.tune.values())) if is_grid else math.inf
    budget = plan.trials or (size if is_grid else DEFAULT_TRIALS)
    points = f"all {size} points" if size <= budget else f"up to {budget} points"
    return f"took the best by {plan.goal.title} of {points} of {', '.join(pairs(plan.tune))}"


def _scoring(board: Ranking) -> Iterable[str]:
    """Yield the sentences that say how predictions and lists were scored."""
    if not board.metric.list_size:
        yield (
            "Errors are pooled over all held-out ratings. Predictions were clipped to the scale, and where a model "
            "gave none, a baseline of item and user biases was used; prediction coverage is the share that it gave."
        )
    by_rules = entries_with_lists(board)
    if by_rules:
        yield "Apart from catalogue coverage, a list metric is a mean over the test users who liked a held-out item."
    for rules, entries in by_rules.items():
        plan, baselines = entries[0].result.record.plan, [e.result.record.name for e in entries if e.is_baseline]
        ranks_all = plan.candidates == "all" and not plan.min_ratings
        yield sentences(
            f"In the lists of {name_some([entry.label for entry in entries])}:" if len(by_rules) > 1 else None,
            rules,
            None if plan.repeats else "No list held an item that the user is known to have had.",
            "Every item that could be listed was ranked, and one that was not held out is a miss."
            if ranks_all
            else None,
            f"For comparison, we also scored {name_some(baselines)} on the same folds." if baselines else None,
        )


def _statistics(board: Ranking) -> Iterable[str]:
    frame, unit = board.standings, resampled_table(board.metric, board.unit)
    if frame[f"{board.metric.name}_ci_low"].notna().any():
        seeds = ", with the variance between seeds added" if frame["seeds"].max() > 1 else ""
        yield (
            f"Standard errors come from the jackknife over the test {unit}{seeds}, and 95% intervals from Student's t."
        )
    if frame["p_value"].notna().any():
        yield (
            f"Differences in {board.metric.title} were paired by {unit.removesuffix('s')}, "
            f"and their p-values corrected by Holm's method over {corrected_over(board)}."
        )


def _software(board: Ranking) -> Iterable[str]:
    versions = {run.record.versions["jester-eval"] for entry in board.entries for run in entry.runs}
    yield f"The software was jester_eval {' and '.join(sorted(versions))}."


def _labels_by_phrase(board: Ranking, phrases: list[str]) -> dict[str, str]:
    """Group the models' labels by their phrase. `phrases` has one for each model; an empty one is skipped."""
    groups = defaultdict(list)
    for result, phrase in zip(board.results, phrases, strict=True):
        groups[phrase].append(result.label)
    return {phrase: ", ".join(labels) for phrase, labels in groups.items() if phrase}
