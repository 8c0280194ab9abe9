"""The record of what ran: a run's `run.json`. docs/formats.md describes it."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from jester_eval.common.errors import UserError
from jester_eval.common.settings import plain
from jester_eval.data import Task
from jester_eval.evaluation.metrics import StoredMetric
from jester_eval.evaluation.plan import Plan
from jester_eval.runs.migration import migrate_record
from jester_eval.splits.split import Unit

FORMAT = 3
BASELINES = ("most_popular", "trending", "buy_again")
"""The simple lists whose metrics a run also holds where they apply, under names such as `trending.ndcg_at_10`."""
Config = dict[str, Any]
"""What `build` makes an object from. It stays plain, since a run's classes need not be at hand to rank it."""


@dataclass(frozen=True)
class DataSummary:
    """The name and the size of the data on which a run was made."""

    name: str
    users: int
    items: int
    ratings: int
    scale: tuple[float, float]
    implicit: bool = False


@dataclass(frozen=True)
class Record:
    """All that is known of a run apart from its metrics and tables: what ran, on what, and what the fits chose."""

    name: str
    """The label, followed by the split's settings and the seed where those are not the defaults."""
    label: str
    """The model's name, followed by its settings that are not the defaults."""
    identity: str
    """A digest of all that decides the result. A finished run with the same identity is reused."""
    data_config: Config
    split_config: Config
    model_config: Config
    plan: Plan
    fingerprints: dict[str, str]
    """Digests of the data, the split and the code."""
    versions: dict[str, str]
    data: DataSummary
    protocol: str
    """The split in words, for a methods paragraph."""
    command: str | None = None
    folder: str | None = None
    """The working folder of the run, from which its relative paths start."""
    unit: Unit = "users"
    """What the split samples, and so what the statistics leave out in turn."""
    rival_settings: dict[str, Any] = field(default_factory=dict)
    """The split's settings that do not change what is held out. Runs that differ in them share a leaderboard."""
    chosen: list[dict[str, Any]] = field(default_factory=list)
    """The tuned values, for each fold."""
    at_edge: list[str] = field(default_factory=list)
    """The tuned parameters for which most folds chose an end of the range."""
    side_information: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    pictures: list[str] = field(default_factory=list)
    task: Task = field(default_factory=Task)
    """What the split asked of the model. A fit for use is told the same."""

    @property
    def config(self) -> Config:
        """The whole config, from which the run can be repeated."""
        groups = {"data": self.data_config, "split": self.split_config, "model": self.model_config}
        return groups | plain(self.plan.values())

    @property
    def folds(self) -> str:
        """A fingerprint that is equal for runs with the same training and held-out ratings."""
        return self.fingerprints.get("held_out", self.fingerprints["split"])

    def to_json(self) -> str:
        """Return the text of `run.json`."""
        apart = ("data_config", "split_config", "model_config", "plan")
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in apart}
        values |= {
            "data": asdict(self.data),
            "task": asdict(self.task),
            "own_metrics": [each.describe() for each in self.plan.extra_metrics],
        }
        return json.dumps({"format": FORMAT, **values, "config": self.config}, indent=1)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a `run.json` of this format or an earlier one. No class of the user's is imported."""
        values = json.loads(text)
        version = values.pop("format")
        if version > FORMAT:
            raise UserError(f"The run {values['name']} was written by a later jester-eval. Upgrade to read it.")
        migrate_record(values, version)
        config = values.pop("config")
        described = zip(values.pop("own_metrics", []), config.get("extra_metrics", []), strict=True)
        config["extra_metrics"] = [StoredMetric.of(description, own_config) for description, own_config in described]
        groups = {f"{group}_config": config.pop(group) for group in ("data", "split", "model")}
        data = DataSummary(**values["data"] | {"scale": tuple(values["data"]["scale"])})
        return cls(**values | groups | {"plan": Plan(**config), "data": data, "task": Task(**values["task"])})
