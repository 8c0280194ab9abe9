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
from jester_eval.models.predictions import Predictions
from jester_eval.models.ranking.base import MostPopular
from jester_eval.models.ranking.best_list import BestList
from jester_eval.models.ranking.ease import EASE
from jester_eval.models.ranking.implicit_als import ImplicitALS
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
from jester_eval.models.svd import SVD, BiasedSVD, ImputedSVD, RidgeSVD
from jester_eval.models.user_cf import UBCF, BiasedUserCF, UserCF

__all__ = [
    "ALS",
    "EASE",
    "IBCF",
    "SVD",
    "UBCF",
    "Bayes",
    "Best",
    "BestList",
    "Bias",
    "BiasedSVD",
    "BiasedUserCF",
    "Content",
    "ContentSVD",
    "Eigentaste",
    "Gaussian",
    "GlobalMean",
    "Hybrid",
    "ImplicitALS",
    "ImputedSVD",
    "ItemCF",
    "ItemMean",
    "Model",
    "MostPopular",
    "Popular",
    "Predictions",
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
