"""Top-N lists: making them from a fitted model, and measuring them against held-out ratings."""

from jester_eval.evaluation.lists.making import Lists, top_lists
from jester_eval.evaluation.lists.metrics import per_user

__all__ = ["Lists", "per_user", "top_lists"]
