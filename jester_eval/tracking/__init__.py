"""The only code that imports MLflow. That takes seconds, so it is put off until a store is opened."""

from jester_eval.tracking.settings import Tracking

__all__ = ["Tracking"]
