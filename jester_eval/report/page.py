"""One self-contained HTML page about some leaderboards."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from jester_eval.common.files import replacing
from jester_eval.evaluation.statistics import RESAMPLES
from jester_eval.report import tables
from jester_eval.report.drawing import styled
from jester_eval.report.leaderboard import UNCLEAR, Leaderboard
from jester_eval.report.plots import MOST_LINES, Plot, board_plots, given_plots

# Plots take most of the time, so a sweep over many splits has them for its largest boards only.
_MOST_PLOTTED_BOARDS = 6


def write_report(boards: list[Leaderboard], path: str | Path) -> None:
    results = [result for board in boards for result in board.results]
    plotted = sorted(boards, key=lambda board: len(board.results))[-_MOST_PLOTTED_BOARDS:]
    with styled():
        overview = list(given_plots(boards))
        sections = [
            {
                "board": board,
                "finding": finding(board),
                "rows": tables.rows(board),
                "extras": tables.extras(board),
                "plots": list(board_plots(board)) if board in plotted else [],
                "pictures": _model_pictures(board),
                "methods": methods(board),
            }
            for board in boards
        ]
    versions: dict[str, dict[str, None]] = {}
    for result in results:
        for name, version in result.about["versions"].items():
            versions.setdefault(name, {})[version] = None
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda image: b64encode(image).decode()
    page = templates.get_template("page.html").render(
        sections=sections,
        overview=overview,
        headers=tables.HEADERS,
        legend=tables.LEGEND,
        versions=versions,
        commands=list(dict.fromkeys(result.about["command"] for result in results)),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def finding(board: Leaderboard) -> str:
    frame = board.frame
    if len(frame) == 1:
        return f"{frame['model'][0]} has an RMSE of {frame['rmse'][0]:.3f}."
    first = f"{frame['model'][0]} has the lowest RMSE, {frame['rmse'][0]:.3f}"
    if close := frame["model"][frame["verdict"] == UNCLEAR].tolist():
        more = f" and {len(close) - 3} more" if len(close) > 3 else ""
        return f"{first}, with no clear difference from {', '.join(close[:3])}{more}."
    second = frame.iloc[1]
    return (
        f"{first}. It beats the next, {second['model']}, by {second['difference']:.3f} "
        f"(95% interval {second['difference_ci_low']:.3f} to {second['difference_ci_high']:.3f})."
    )


def methods(board: Leaderboard) -> str:
    about, metrics, count = board.leader.about, board.leader.metrics, len(board.results)
    data, (low, high) = about["data"], about["data"]["scale"]
    sentences = [
        f"We evaluated {count} model{'s' * (count > 1)} on {board.data_name} ({data['ratings']:,} ratings from "
        f"{low:g} to {high:g}, by {data['users']:,} users on {data['items']:,} items), "
        f"using {about['protocol']} (seed {about['config']['seed']})."
    ]
    if about["config"]["split"]["score_reserved"]:
        sentences.append("Only users who had been set aside during model selection were tested.")
    else:
        if metrics["train_only_users"]:
            sentences.append(f"{metrics['train_only_users']:,} users were used for training only.")
        if metrics["reserved_users"]:
            sentences.append(f"{metrics['reserved_users']:,} users were set aside and took no part.")
    if any(result.config["tune"] for result in board.results):
        sentences.append(
            "Tuned models chose their parameters in each fold, on a validation split of its training data."
        )
    sentences += [
        f"Every model was scored on the same {metrics['test_ratings']:,} held-out ratings of "
        f"{metrics['test_users']:,} users, pooled over folds. Predictions were clipped to the scale, and where a model "
        "gave none, a baseline of item and user biases was used; coverage is the share that the model gave itself.",
        f"Standard errors come from {RESAMPLES:,} bootstrap resamples of test users, and 95% intervals from "
        "Student's t. Differences in RMSE were paired by user, and their p-values were corrected over all pairs of "
        "models by Holm's method.",
        f"The software was jester_eval {about['versions']['jester-eval']}.",
    ]
    return " ".join(sentences)


def _model_pictures(board: Leaderboard) -> list[Plot]:
    drawn = [(result.label, run) for result in board.results if (run := board.run_with(result, "pictures"))]
    return [Plot(label, "", run.picture(name)) for label, run in drawn[:MOST_LINES] for name in run.about["pictures"]]
