"""What the report says of a leaderboard in words. Each sentence is drawn from its runs, or left out."""

import math
from collections import defaultdict
from collections.abc import Iterable

from jester_eval.evaluation.search import DEFAULT_TRIALS
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.report.tables import fold_count, list_runs, some
from jester_eval.runs.labels import pairs
from jester_eval.runs.result import Result
from jester_eval.study.entries import folds_of
from jester_eval.study.ranking import BETTER, UNCLEAR, WORSE, Ranking

_NAMED_IN_A_FINDING = 3


def finding(board: Ranking) -> str:
    frame, metric = board.frame, board.metric
    value = f"{frame[metric.name][0]:.3f}"
    if len(frame) == 1:
        return f"The {metric.title} of {board.leader.label} is {value}."
    first = f"{board.leader.label} leads by {metric.title}, with {value}"
    by_verdict = frame.groupby("verdict")["model"].agg(list).to_dict()
    if board.baseline is not None:
        phrases = {BETTER: "Better", UNCLEAR: "No clear difference", WORSE: "Worse"}
        groups = [f"{phrases[key]}: {some(by_verdict[key])}." for key in phrases if key in by_verdict]
        tested = f" Each model was tested against {frame['model'][board.baseline]}. " if groups else ""
        return f"{first}.{tested}{' '.join(groups)}"
    if UNCLEAR in by_verdict:
        return f"{first}, with no clear difference from {some(by_verdict[UNCLEAR], _NAMED_IN_A_FINDING)}."
    second = frame.iloc[1]
    if second["verdict"] != WORSE:
        return f"{first}."
    low, high = sorted(second[["difference_ci_low", "difference_ci_high"]] * math.copysign(1, second["difference"]))
    return (
        f"{first}. It beats the next, {second['model']}, by {abs(second['difference']):.3f} "
        f"(95% interval {low:.3f} to {high:.3f})."
    )


def methods(board: Ranking) -> str:
    parts = (_data, _held_out, _side_information, _tuning, _scoring, _statistics, _software)
    return " ".join(sentence for part in parts for sentence in part(board))


def _data(board: Ranking) -> Iterable[str]:
    record, metrics, count = board.leader.record, board.leader.metrics, len(board.entries)
    data, (low, high) = record.data, record.data.scale
    kind = "interactions" if data.implicit else f"ratings on a scale of {low:g} to {high:g}"
    seeds = f"seed{'s' * (len(board.seeds) > 1)} {', '.join(map(str, board.seeds))}"
    yield (
        f"We evaluated {count} {'model' if count == 1 else 'model configurations'} on {board.data_name} "
        f"({data.ratings:,} {kind}, by {data.users:,} users on {data.items:,} items), "
        f"using {_protocol(board)} ({seeds})."
    )
    counts = sorted({len(entry.runs) for entry in board.entries})
    if counts[-1] > 1:
        repeats = counts[0] if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
        yield f"Each figure is the mean of a configuration's {repeats} runs, which differ only in their seeds."
    if record.split_config["score_reserved"]:
        yield "Only the reserved users were tested."
    elif reserve := record.split_config["reserve"]:
        yield f"{100 * reserve:g}% of the users were set aside, and took no part."
    if metrics["train_only_users"] and not record.split_config["score_reserved"]:
        yield f"{metrics['train_only_users']:,.0f} users were used for training only{_on_average(board)}."


def _protocol(board: Ranking) -> str:
    record = board.leader.record
    revealing = record.protocol.partition(", in which ")[2]
    protocol = record.protocol
    if record.split_config["score_reserved"] and revealing:  # Release 0.1.0 stored the protocol of the sweep.
        protocol = f"one fit that tested the reserved users, in which {revealing}"
    if len({result.record.protocol for result in board.results}) > 1 and record.rival_settings:
        shared = protocol.partition(" and each test user was asked")[0]
        return f"{shared}, with the {' and '.join(record.rival_settings)} that each label shows"
    return protocol


def _held_out(board: Ranking) -> Iterable[str]:
    leader = board.leader
    who = "It was scored on" if len(board.entries) == 1 else "All were scored on the same"
    kind = "interactions" if leader.record.data.implicit else "ratings"
    total, folds = leader.metrics["test_ratings"], fold_count(leader)
    may_repeat = folds > 1 and any(key in leader.record.split_config for key in ("repeats", "path"))
    cells = f"{total:,.0f} held-out {kind}"
    if may_repeat and "predictions" in leader.record.tables:
        tables = [run.table("predictions").select(["user", "item"]) for run in board.entries[0].runs]
        distinct = sum(table.group_by(["user", "item"]).aggregate([]).num_rows for table in tables) / len(tables)
        cells = f"{distinct:,.0f} distinct held-out {kind}" if distinct < total else cells
        may_repeat = distinct < total
    yield f"{who} {cells} of {leader.metrics['test_users']:,.0f} users{_on_average(board)}."
    if may_repeat:
        yield f"One that several of the {folds} folds held out counts once in each, which makes {total:,.0f} in all."


def _on_average(board: Ranking) -> str:
    return ", on average over the seeds" * (len(set(map(folds_of, board.entries[0].runs))) > 1)


def _side_information(board: Ranking) -> Iterable[str]:
    users = _labels_by(board, [" and ".join(dict.fromkeys(run.record.side_information)) for run in board.results])
    for used, labels in users.items():
        yield f"{labels} also used {used}."
    if any("folds" not in run.record.tables for run in board.results):
        yield "Runs by release 0.1.0 did not record whether they used item texts."
    elif not all(run.record.side_information for run in board.results):
        yield f"No {'other ' * bool(users)}model reported using side information."


def _tuning(board: Ranking) -> Iterable[str]:
    searches = _labels_by(board, [*map(_search, board.results)])
    if searches:
        yield "Tuning was done inside each fold, on a validation split of its training data."
    for search, labels in searches.items():
        yield f"{labels} {search}."
    if not all(run.record.plan.tune for run in board.results):
        yield "The others had their settings given." if searches else "No setting was searched by the evaluation."


def _search(run: Result) -> str:
    plan = run.record.plan
    if not plan.tune:
        return ""
    is_grid = all(isinstance(values, list) for values in plan.tune.values())
    size = math.prod(map(len, plan.tune.values())) if is_grid else math.inf
    budget = plan.trials or (size if is_grid else DEFAULT_TRIALS)
    points = f"all {size} points" if size <= budget else f"up to {budget} points"
    return f"took the best by {plan.goal.title} of {points} of {', '.join(pairs(plan.tune))}"


def _scoring(board: Ranking) -> Iterable[str]:
    if not board.metric.list_size:
        yield (
            "Errors are pooled over all held-out ratings. Predictions were clipped to the scale, and where a model "
            "gave none, a baseline of item and user biases was used; prediction coverage is the share that it gave."
        )
    if by_rules := list_runs(board):
        yield (
            "Lists never hold an item that the user is known to have rated. Apart from catalogue coverage, "
            "a list metric is a mean over the test users for whom it is defined."
        )
    for rules, by_label in by_rules.items():
        plan = next(iter(by_label.values()))[0].record.plan
        among = " All other items were candidates, and one that the user never rated is a miss."
        opening = f"In the lists of {some([*by_label])}: " * (len(by_rules) > 1)
        yield opening + rules + among * (plan.candidates == "all" and not plan.min_ratings)


def _statistics(board: Ranking) -> Iterable[str]:
    frame, unit = board.frame, resampled_table(board.metric, board.unit)
    if frame[f"{board.metric.name}_ci_low"].notna().any():
        seeds = ", with the variance between seeds added" * int(frame["seeds"].max() > 1)
        yield (
            f"Standard errors come from the jackknife over the test {unit}{seeds}, and 95% intervals from Student's t."
        )
    if frame["p_value"].notna().any():
        scope = "all pairs of models" if board.baseline is None else "the comparisons with the baseline"
        yield (
            f"Differences in {board.metric.title} were paired by {unit.removesuffix('s')}, "
            f"and their p-values corrected by Holm's method over {scope}."
        )


def _software(board: Ranking) -> Iterable[str]:
    versions = {run.record.versions["jester-eval"] for entry in board.entries for run in entry.runs}
    yield f"The software was jester_eval {' and '.join(sorted(versions))}."


def _labels_by(board: Ranking, phrases: list[str]) -> dict[str, str]:
    """The models of which each phrase holds. `phrases` has one for each model, or an empty one."""
    groups = defaultdict(list)
    for result, phrase in zip(board.results, phrases, strict=True):
        groups[phrase].append(result.label)
    return {phrase: ", ".join(labels) for phrase, labels in groups.items() if phrase}
