"""What the MLflow UI shows of a run: its name, its description and a sample of its answers."""

import csv
import io
import math

from jester_eval.common.files import escape_formula
from jester_eval.common.text import markdown_text
from jester_eval.runs.labels import pairs
from jester_eval.runs.record import Record
from jester_eval.runs.result import Result

_SPACE_CHARACTERS = 120


def run_name(record: Record) -> str:
    """With the search space, which only a leaderboard could leave unsaid."""
    plan = record.plan
    space = " ".join(pairs(plan.tune | ({"trials": plan.trials} if plan.trials else {})))
    space = space if len(space) <= _SPACE_CHARACTERS else f"{space[:_SPACE_CHARACTERS]}…"
    return record.name + f" ({space})" * bool(space)


def description(result: Result) -> str:
    """In Markdown."""
    record, name = result.record, result.record.plan.goal.name
    low, high = (result.metrics.get(f"{name}_ci_{end}", math.nan) for end in ("low", "high"))
    interval = f" (95% interval {low:.4f} to {high:.4f})" * math.isfinite(high)
    chosen = pairs({key: [fold[key] for fold in record.chosen] for key in record.plan.tune})
    rest = f"{interval} on {record.data.name}, using {record.protocol}."
    rest += f" The folds chose {', '.join(chosen)}." * bool(chosen)
    return f"**{result.headline}** {markdown_text(rest)}"


def samples(result: Result) -> dict[str, str]:
    """The predictions and lists of a result's `head`, by file name. The UI shows CSV, but not Parquet."""
    files = {}
    for name in (name for name in ("predictions", "lists") if name in result.record.tables):
        table, text = result.table(name), io.StringIO()
        rows = (map(_cell, row.values()) for row in table.to_pylist())
        csv.writer(text, lineterminator="\n").writerows([table.column_names, *rows])
        files[f"{name}_sample.csv"] = text.getvalue()
    return files


def _cell(value: object) -> object:
    return escape_formula(value) if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else value
