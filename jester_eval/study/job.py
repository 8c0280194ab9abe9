"""One job: its record, and how its result is computed."""

import math
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa
from cachetools import LRUCache

from jester_eval.common import catalog
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError, printable
from jester_eval.common.settings import plain
from jester_eval.data import Ratings
from jester_eval.evaluation.constant_scores import constant_scores_message
from jester_eval.evaluation.metrics import is_built_in
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predicting import FitNotes
from jester_eval.evaluation.runner import cross_validate
from jester_eval.evaluation.scoring import Scores
from jester_eval.models import Model, as_model
from jester_eval.provenance import code_digest, own_digest, versions
from jester_eval.runs.baseline_columns import as_baseline, with_baseline
from jester_eval.runs.labels import pairs
from jester_eval.runs.own_metrics import plan_for_record
from jester_eval.runs.record import BASELINES, DataSummary, Record
from jester_eval.runs.result import FreshResult, Result
from jester_eval.runs.spec import Spec
from jester_eval.splits import Split
from jester_eval.splits.split import TEST, TRAIN

_TITLE_LENGTH = 100
_baselines: LRUCache[str, Scores] = LRUCache(12)


@dataclass(frozen=True)
class Job:
    """One model to be cross-validated on one split, under one plan."""

    spec: Spec
    split: Split
    plan: Plan
    command: str | None = None

    @cached_property
    def record(self) -> Record:
        """The run's record, with everything that is known before the work: its name, configs and fingerprints."""
        model, scheme, ratings, plan = self.spec.model, self.spec.split, self.split.ratings, self.plan
        configs = self.spec.data.config(), scheme.config(), model.config()
        changed = catalog.changes(model)
        if changed.get("seed") == plan.seed:
            del changed["seed"]
        rivals = {key: getattr(scheme, key) for key in scheme.rival_settings}
        tuned = ["tuned"] if plan.tune else []
        label = " ".join([model.label, *pairs(changed, skip=plan.tune), *tuned, *pairs(rivals)])
        context = catalog.changes(scheme) | ({"seed": plan.seed} if plan.seed else {})
        size = ratings.n_users, ratings.n_items, len(ratings)
        fingerprints = self._fingerprints()
        return Record(
            " ".join([label, *pairs(context, skip={"path", "items", *rivals})]),
            label,
            digest(configs, plain(plan.values()), fingerprints),
            *configs,
            plan_for_record(plan),
            fingerprints,
            versions(),
            DataSummary(printable(ratings.name or "frame"), *size, ratings.scale, ratings.implicit),
            printable(scheme.describe()),
            self.command,
            str(Path.cwd()),
            self.split.unit,
            rivals,
            task=self.split.task,
        )

    @property
    def is_reusable(self) -> bool:
        """Whether an earlier run of this job may stand in for it.

        It may not if no file holds the model's code, as in a notebook, since an edit would go unseen.
        """
        return self.record.fingerprints["code"] == self._code_digest()

    def compute(self) -> Result:
        """Cross-validate the model and the simple baselines, and return the result."""
        record, notes = self.record, FitNotes()
        scores = cross_validate(self.spec.model, self.spec.split, self.split, self.plan, notes)
        for baseline in self._baselines:
            scores = with_baseline(scores, self._baseline_scores(baseline))
        tables, metrics, pictures = scores.tables, scores.metrics, {}
        if self.plan.goal.list_size and all(notes.constant_scores):
            raise UserError(constant_scores_message(self.spec.model))
        if not is_built_in(goal := self.plan.goal) and math.isnan(metrics[goal.name]):
            raise UserError(f"The metric {goal.name} left out every user, since it gave only NaN. Check its formula.")
        if "lists" in tables:
            tables["lists"] = self._with_texts(tables["lists"])
        elif self.plan.top_n:  # A model with constant scores keeps only its errors.
            record, metrics = replace(record, plan=record.plan.replace(top_n=[])), metrics | {"constant_scores": 1}
        if notes.pictures:
            from jester_eval.drawing.pictures import draw_all

            pictures = draw_all(notes.pictures)
        search = self.plan.search(self.spec.model)
        edges = Counter(key for chosen in notes.chosen if chosen for key in search.at_edge(chosen))
        record = replace(
            record,
            chosen=notes.chosen,
            at_edge=[key for key, count in edges.items() if 2 * count >= len(notes.chosen)],
            side_information=notes.side_information,
            tables=list(tables),
            pictures=list(pictures),
        )
        return FreshResult(record, metrics, tables, pictures)

    def _fingerprints(self) -> dict[str, str]:
        return self._fold_fingerprints | {"code": self._code_digest(), "own": own_digest(self.spec.model)}

    @cached_property
    def _fold_fingerprints(self) -> dict[str, str]:
        """The digests of everything that the folds show a model or hold out."""
        split = self.split
        found = split.ratings.fingerprints | {"split": split.fingerprint}
        if split.validation is not None:
            found["validation"] = digest(split.validation)
        if self.spec.split.rival_settings:
            found["held_out"] = digest(found["data"], split.roles == TEST, split.roles == TRAIN)
        if split.task.cut or split.ratings.log:
            found["task"] = digest(asdict(split.task), split.starts, split.roles)
        return found

    def _code_digest(self) -> str:
        """Return a digest of all the code that the job runs.

        That includes the variants that tuning lists, since they may name other files or other members of a hybrid.
        """
        model = self.spec.model
        listed = [
            (key, value) for key, values in self.plan.tune.items() if isinstance(values, list) for value in values
        ]
        variants = [model.replace(**{key: value}) for key, value in listed if isinstance(value, str | list | dict)]
        return code_digest(model, self.spec.split, *variants, *self.plan.extra_metrics, *self._baselines)

    @cached_property
    def _baselines(self) -> list[Model]:
        return simple_baselines(self.split.ratings, self.plan.repeats) if self.plan.top_n else []

    def _with_texts(self, lists: pa.Table) -> pa.Table:
        """Add the start of each item's text to the table of lists, if the texts are readable."""
        texts = self.split.ratings.texts
        if not (texts and self.spec.data.readable_texts):
            return lists
        titles = pa.array([text[:_TITLE_LENGTH] for text in texts], pa.string())
        chunks = [pa.DictionaryArray.from_arrays(chunk.indices, titles) for chunk in lists["item"].chunks]
        return lists.append_column("text", pa.chunked_array(chunks))

    def _baseline_scores(self, baseline: Model) -> Scores:
        """Score a simple baseline's lists on the same folds, so that every table of lists can test against it."""
        kept = {"seed": self.plan.seed, "top_n": self.plan.top_n, "extra_metrics": self.plan.extra_metrics}
        kept["repeats"] = self.plan.repeats
        plan = Plan(metric=self.plan.metric if self.plan.goal.list_size else None, **kept, **self.plan.list_rules)
        own_metrics = [each.definition for each in self.record.plan.extra_metrics]
        key = digest(baseline.label, self._fold_fingerprints, plain(plan.values()), own_metrics)
        if key not in _baselines:
            _baselines[key] = as_baseline(baseline.label, cross_validate(baseline, self.spec.split, self.split, plan))
        return _baselines[key]


def simple_baselines(ratings: Ratings, repeats: bool) -> list[Model]:
    """Return the simple models, such as `most_popular`, whose lists any model has to beat on that data."""
    applies = {"most_popular": True, "trending": ratings.is_dated, "buy_again": repeats}
    return [as_model(name) for name in BASELINES if applies[name]]
