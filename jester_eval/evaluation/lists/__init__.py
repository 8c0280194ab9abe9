"""Top-N lists: making them from a fitted model, and measuring them against held-out ratings."""

from jester_eval.evaluation.lists.making import Lists, top_lists
from jester_eval.evaluation.lists.metrics import judge_lists

__all__ = ["Lists", "judge_lists", "top_lists"]
