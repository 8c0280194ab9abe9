"""How a run's record holds a user's own metrics: by a description, and a digest of their definition."""

from weakref import WeakKeyDictionary

from jester_eval.common.digests import digest
from jester_eval.evaluation.metrics import Metric, StoredMetric
from jester_eval.evaluation.plan import Plan
from jester_eval.provenance import own_digest

_first_digests: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def plan_for_record(plan: Plan) -> Plan:
    """Return the plan with a `StoredMetric` in place of each of the user's metrics."""
    stored = [
        StoredMetric.of(metric.describe() | {"definition": _definition(metric)}, metric.config())
        for metric in plan.extra_metrics
    ]
    return plan.replace(extra_metrics=stored) if stored else plan


def _definition(metric: Metric) -> str:
    """Digest a metric's code, settings and files. Runs are ranked together only if they agree on it."""
    code = own_digest(metric)
    if code != own_digest(metric):
        # A class with no file, as in a notebook, gets a new digest each time. It is the same metric until redefined.
        code = _first_digests.setdefault(type(metric), code)
    return digest(code, metric.settings())
