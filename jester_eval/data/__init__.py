"""The Ratings type, the named data sets and the readers of users' files."""

from jester_eval.data.features import Features
from jester_eval.data.file import File
from jester_eval.data.named import Jester1, Jester4, Jester5k, Jester5k2016, JesterAll, MovieLens100k
from jester_eval.data.ratings import Ratings
from jester_eval.data.source import Source
from jester_eval.data.task import Task

__all__ = [
    "Features",
    "File",
    "Jester1",
    "Jester4",
    "Jester5k",
    "Jester5k2016",
    "JesterAll",
    "MovieLens100k",
    "Ratings",
    "Source",
    "Task",
]
