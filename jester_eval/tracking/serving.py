"""MLflow's way into a saved model. Stored models name this module, so it must keep its place."""

from jester_eval.evaluation import saving
from jester_eval.evaluation.recommender import Recommender


def _load_pyfunc(path: str) -> Recommender:
    return saving.load(path)
