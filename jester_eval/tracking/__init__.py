"""The only code that imports MLflow. Importing this package does not: that takes seconds."""

from jester_eval.tracking.settings import Tracking

__all__ = ["Tracking"]
