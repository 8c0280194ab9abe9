"""The models. Configs and stored runs name them as `jester_eval.models.CLASS`."""

from jester_eval.models.als import ALS
from jester_eval.models.base import Model, as_model
from jester_eval.models.baselines import Bias, GlobalMean, ItemMean, Popular, UserMean
from jester_eval.models.bayes import Bayes
from jester_eval.models.best import Best
from jester_eval.models.content import Content
from jester_eval.models.content_svd import ContentSVD
from jester_eval.models.eigentaste import Eigentaste
from jester_eval.models.gaussian import Gaussian
from jester_eval.models.hybrid import Hybrid
from jester_eval.models.item_cf import IBCF, ItemCF
from jester_eval.models.surprise_adapter import (
    SurpriseBaseline,
    SurpriseCoClustering,
    SurpriseKNN,
    SurpriseNMF,
    SurpriseNormal,
    SurpriseSlopeOne,
    SurpriseSVD,
    SurpriseSVDpp,
)
from jester_eval.models.svd import SVD, ImputedSVD, RidgeSVD
from jester_eval.models.user_cf import UBCF, UserCF

__all__ = [
    "ALS",
    "IBCF",
    "SVD",
    "UBCF",
    "Bayes",
    "Best",
    "Bias",
    "Content",
    "ContentSVD",
    "Eigentaste",
    "Gaussian",
    "GlobalMean",
    "Hybrid",
    "ImputedSVD",
    "ItemCF",
    "ItemMean",
    "Model",
    "Popular",
    "RidgeSVD",
    "SurpriseBaseline",
    "SurpriseCoClustering",
    "SurpriseKNN",
    "SurpriseNMF",
    "SurpriseNormal",
    "SurpriseSVD",
    "SurpriseSVDpp",
    "SurpriseSlopeOne",
    "UserCF",
    "UserMean",
    "as_model",
]
