"""The finding of a leaderboard or a study, in a sentence or two."""

from collections import Counter
from collections.abc import Sequence

from jester_eval.common.text import name_some, sentences
from jester_eval.report.columns import shared_labels
from jester_eval.study.periods import periods_led
from jester_eval.study.ranking import BETTER, UNCLEAR, WORSE, Ranking

_MOST_NAMED = 3


def finding(board: Ranking) -> str:
    """Say who leads and by how much. If no model beats the simple baselines, say that first."""
    frame, metric = board.standings, board.metric
    label, value = frame["model"][0], frame[metric.name][0]
    if len(frame) == 1:
        return f"The {metric.title} of {label} is {value:.3f}."
    lead = f"{label} leads by {metric.title}, with {value:.3f}"
    lead = _against_the_rest(board, lead) if board.baseline is None else sentences(f"{lead}.", _against_baseline(board))
    lead = sentences(lead, _in_periods(board))
    contest = board.baseline_contest
    if contest is None or contest.model_wins:
        return lead
    if contest.model_is_ahead:
        return f"No model clearly beats the simple baselines. {lead}"
    best = f"The best other model, {contest.model.label}, has {contest.model.result.metrics[metric.name]:.3f}."
    is_named = contest.model is board.rows[1]
    return sentences("No model beats the simple baselines.", lead, None if is_named else best)


def summary(boards: Sequence[Ranking]) -> str:
    """Return one finding for several leaderboards of the same metric: who leads in how many of them."""
    if len(boards) == 1:
        return finding(boards[0])
    contested = [
        (board, labels) for board, labels in zip(boards, shared_labels(boards), strict=True) if len(labels) > 1
    ]
    if not contested:
        return f"Each of these {len(boards)} leaderboards has one model, so none has a winner."
    total = len(contested)
    wins = Counter(labels[0] for _, labels in contested).most_common()
    leaders = [f"{wins[0][0]} leads in {_share(wins[0][1], total)}", *(f"{label} in {n}" for label, n in wins[1:])]
    unbeaten = sum(bool(board.baseline_contest and not board.baseline_contest.model_wins) for board, _ in contested)
    unclear = sum(board.baseline is None and UNCLEAR in set(board.standings["verdict"]) for board, _ in contested)
    where = "any leaderboard" if unbeaten == total else _share(unbeaten, total)
    return sentences(
        f"No model clearly beats the simple baselines in {where}." if unbeaten else None,
        f"By {boards[0].metric.title}, {name_some(leaders)}.",
        f"In {_share(unclear, total)}, another model is too close to tell apart from the leader." if unclear else None,
    )


def _share(count: int, total: int) -> str:
    """Say "2 of the 3 leaderboards", or "both" or "all" where that is true."""
    if total == 1:
        return "the one leaderboard with several models"
    if count < total:
        return f"{count} of the {total} leaderboards"
    return "both leaderboards" if total == 2 else f"all {total} leaderboards"


def _in_periods(board: Ranking) -> str | None:
    """Under rolling folds, say in how many periods the leader led."""
    if (counts := periods_led(board)) is None:
        return None
    led, tied, total = counts
    ties = f", and tied in {tied}" if tied else ""
    return f"{board.rows[0].label} led in {led} of the {total} periods{ties}."


def _labels_with(board: Ranking, verdict: str) -> list[str]:
    return board.standings["model"][board.standings["verdict"] == verdict].tolist()


def _against_the_rest(board: Ranking, lead: str) -> str:
    """Finish the sentence `lead` with how the leader compares with the other rows."""
    if unclear := _labels_with(board, UNCLEAR):
        return f"{lead}, with no clear difference from {name_some(unclear, _MOST_NAMED)}."
    second = board.standings.iloc[1]
    if second["verdict"] != WORSE:
        return f"{lead}."
    low, high = sorted(second[["difference_ci_low", "difference_ci_high"]].abs())
    return (
        f"{lead}. It beats the next, {second['model']}, by {abs(second['difference']):.3f} "
        f"(95% interval {low:.3f} to {high:.3f})."
    )


def _against_baseline(board: Ranking) -> str:
    groups = [
        f"{verdict.capitalize()}: {name_some(labels)}."
        for verdict in (BETTER, UNCLEAR, WORSE)
        if (labels := _labels_with(board, verdict))
    ]
    return (
        sentences(f"Each model was tested against {board.rows[board.baseline or 0].label}.", *groups) if groups else ""
    )
