"""What the MLflow UI shows of a run: its name, its description and a sample of its answers."""

import csv
import io
import math
import re

from jester_eval.common.files import escape_formula
from jester_eval.common.text import markdown_text
from jester_eval.runs.labels import pairs
from jester_eval.runs.record import Record
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import sweep_time

_SPACE_CHARACTERS = 120
_NOTABLE_GAPS = 0.01
_REUSE_NOTE = re.compile(r"\n\n\*\*Reused\*\* on .* since nothing had changed\.")


def run_name(record: Record) -> str:
    """Return the run's name in the UI. A tuned run's name ends in its search space, which tells it from others."""
    plan = record.plan
    space = " ".join(pairs(plan.tune | ({"trials": plan.trials} if plan.trials else {})))
    space = space if len(space) <= _SPACE_CHARACTERS else f"{space[:_SPACE_CHARACTERS]}…"
    return f"{record.name} ({space})" if space else record.name


def description(result: Result) -> str:
    """Return a finished run's score, its data and its split, in Markdown."""
    record, name = result.record, result.record.plan.goal.name
    low, high = (result.metrics.get(f"{name}_ci_{end}", math.nan) for end in ("low", "high"))
    interval = f"(95% interval {low:.4f} to {high:.4f}) " if math.isfinite(high) else ""
    sentences = [f"{interval}on {record.data.name}, using {record.protocol}."]
    if chosen := pairs({key: [fold[key] for fold in record.chosen] for key in record.plan.tune}):
        sentences.append(f"The folds chose {', '.join(chosen)}.")
    if (gaps := 1 - result.metrics.get("coverage", 1)) >= _NOTABLE_GAPS:
        sentences.append(f"The model had no answer for {gaps:.0%} of the held-out ratings, so a baseline gave those.")
    return f"**{result.headline}** {markdown_text(' '.join(sentences))}"


def with_reuse_note(description: str, sweep: str) -> str:
    """Return a run's description, ending in a note that the sweep has reused it. The note replaces any earlier one."""
    note = f"on {sweep_time(sweep):%Y-%m-%d at %H:%M} UTC by the sweep {sweep}, since nothing had changed."
    return f"{_REUSE_NOTE.sub('', description)}\n\n**Reused** {note}"


def experiment_description(question: str) -> str:
    """Say in Markdown what an experiment holds and how to read it. `question` is its study's, if any."""
    opening = markdown_text(question) or "Recommenders compared by jester-eval."
    return f"{opening} The views menu has a table for each sweep. `jester-eval report` tests the differences."


def samples(result: Result) -> dict[str, str]:
    """Return the predictions and lists of a result's `head` as CSV, by file name.

    The UI can show CSV, but not Parquet.
    """
    files = {}
    for name in (name for name in ("predictions", "lists") if name in result.record.tables):
        table, text = result.table(name), io.StringIO()
        rows = (map(_cell, row.values()) for row in table.to_pylist())
        csv.writer(text, lineterminator="\n").writerows([table.column_names, *rows])
        files[f"{name}_sample.csv"] = text.getvalue()
    return files


def _cell(value: object) -> object:
    return escape_formula(value) if isinstance(value, str) else f"{value:.6g}" if isinstance(value, float) else value
