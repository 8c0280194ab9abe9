"""The Ratings type, the named data sets and the readers of users' files."""

from jester_eval.data.ratings import Ratings
from jester_eval.data.source import Source

__all__ = ["Ratings", "Source"]
