"""`best_list`: cheap recommenders shortlist each user's items, and a small network puts them in order."""

from jester_eval.models.ranking.best_list.model import BestList

__all__ = ["BestList"]
