"""Dividing the runs of a store by study, so that each study is ranked by its own metric, under its own question."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from jester_eval.evaluation.metrics import Metric
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Selection, SweepRecord
from jester_eval.study.entries import folds_of
from jester_eval.study.leaderboards import Pool, leaderboards, pools, rank_pools, reading_order
from jester_eval.study.ranking import Ranking


@dataclass
class Section:
    """The leaderboards of one study, or of the runs that belong to no study, all ranked by one metric."""

    boards: list[Ranking] = field(default_factory=list)
    study: str = ""
    """The name after `experiment=`. It is empty for runs that belong to no study."""
    question: str = ""
    has_other_runs: bool = False
    """Whether runs of other sections are ranked here too."""

    @property
    def title(self) -> str:
        """The study and the metric, for a heading."""
        subject = f"Study {self.study}" if self.study else "Runs outside a study"
        return f"{subject}, by {self.boards[0].metric.title}"

    @property
    def note(self) -> str:
        """A sentence that explains any runs from other sections, or an empty string."""
        return "They are ranked beside the other stored runs on the same folds." if self.has_other_runs else ""


class _Study(NamedTuple):
    """A study's name, and the question that it answers."""

    name: str
    question: str


_NO_STUDY = _Study("", "")


def sections(selection: Selection, metric: Metric | None = None, baseline: str | None = None) -> list[Section]:
    """Return a section for each study and metric, in the order in which they were first run.

    A study holds only its own runs, so a later run cannot change its finding. Runs that belong to no study come last.
    They are ranked beside every stored run on the same folds, so that a new model meets those of the studies.
    `metric` replaces the runs' own; a study that lacks it gets no section.
    """
    sweeps_by_study = defaultdict(list)
    for sweep in selection.sweeps:
        sweeps_by_study[_study_of(sweep)].append(sweep.id)
    placed: list[tuple[Section, Pool]] = []
    for study in sorted(sweeps_by_study, key=lambda study: study == _NO_STUDY):
        sweeps = sweeps_by_study[study]
        members = {run for sweep in sweeps for run in selection.members[sweep]}
        failures = [each for each in selection.failures if set(each.sweeps) & set(sweeps)]
        runs = [run for run in selection.results if run in members]
        for goal in [metric] if metric else dict.fromkeys(run.record.plan.goal for run in reversed(runs)):
            section = Section(study=study.name, question=study.question)
            for pool in pools([run for run in runs if metric or run.record.plan.goal == goal], goal, failures):
                if study == _NO_STUDY:
                    section.has_other_runs |= _add_comparable_runs(pool, selection.results)
                placed.append((section, pool))
    if not placed:
        return [Section(leaderboards(selection.results, metric))]  # This raises the error that names the metric.
    for (section, _), board in zip(placed, rank_pools([pool for _, pool in placed], baseline), strict=True):
        section.boards = sorted([*section.boards, board], key=reading_order)
    return list({id(section): section for section, _ in placed}.values())


def _study_of(sweep: SweepRecord) -> _Study:
    """Read the study's name from the sweep's command. To `confirm`, `experiment` is no study but a filter."""
    named = re.search(r"(?<![\w.=/])experiment=([\w./-]+)", sweep.command or "")
    if named and named[1] != "null" and sweep.confirms is None:
        return _Study(named[1], sweep.question)
    return _Study("without a name", sweep.question) if sweep.question else _NO_STUDY


def _add_comparable_runs(pool: Pool, stored: list[Result]) -> bool:
    """Add the stored runs on the pool's folds to it, and return whether any new one is ranked.

    A pool that spans several seeds' splits is left alone, since the other runs may cover only some of them.
    """
    first, own = pool.ranked[0].record, set(pool.ranked)
    if any(folds_of(run) != first.folds for run in pool.ranked):
        return False
    pool.on_same_folds = [
        run for run in stored if folds_of(run) == first.folds and run.record.data.implicit == first.data.implicit
    ]
    pool.ranked = [
        run
        for run in pool.on_same_folds
        if run.has(pool.metric) and (not pool.metric.list_size or run.record.plan.list_rules == first.plan.list_rules)
    ]
    return set(pool.ranked) != own
