"""The models. Configs and stored runs name them as `jester_eval.models.CLASS`."""

from jester_eval.models.base import Model
from jester_eval.models.baselines import Bias, GlobalMean, ItemMean, Popular, UserMean

__all__ = ["Bias", "GlobalMean", "ItemMean", "Model", "Popular", "UserMean"]
