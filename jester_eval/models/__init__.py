"""The models. Configs and stored runs name them as `jester_eval.models.CLASS`."""

from jester_eval.models.base import Model, as_model
from jester_eval.models.baselines import Bias, GlobalMean, ItemMean, UserMean
from jester_eval.models.bayes.model import Bayes
from jester_eval.models.best.model import Best
from jester_eval.models.content.ridge import Content
from jester_eval.models.content.topics import ContentSVD
from jester_eval.models.factors.als import ALS
from jester_eval.models.factors.svd import SVD, BiasedSVD, RidgeSVD
from jester_eval.models.gaussian.model import Gaussian
from jester_eval.models.hybrid import Hybrid
from jester_eval.models.neighbours.item_cf import ItemCF
from jester_eval.models.neighbours.user_cf import BiasedUserCF, UserCF
from jester_eval.models.peers.cornac_adapter import (
    Cornac,
    CornacBERT4Rec,
    CornacBPR,
    CornacGRU4Rec,
    CornacSASRec,
    CornacVAECF,
)
from jester_eval.models.peers.eigentaste import Eigentaste
from jester_eval.models.peers.implicit_als import ImplicitALS
from jester_eval.models.peers.predictions import Predictions
from jester_eval.models.peers.recommenderlab import IBCF, UBCF, ImputedSVD, Popular
from jester_eval.models.peers.surprise_adapter import (
    SurpriseBaseline,
    SurpriseCoClustering,
    SurpriseKNN,
    SurpriseNMF,
    SurpriseNormal,
    SurpriseSlopeOne,
    SurpriseSVD,
    SurpriseSVDpp,
)
from jester_eval.models.query import Candidates, Query
from jester_eval.models.ranking.base import MostPopular, Ranker
from jester_eval.models.ranking.best_list import BestList
from jester_eval.models.ranking.buy_again import BuyAgain
from jester_eval.models.ranking.ease import EASE
from jester_eval.models.ranking.item_based import SLIM, ItemKNN, RP3beta
from jester_eval.models.ranking.trending import Trending

__all__ = [
    "ALS",
    "EASE",
    "IBCF",
    "SLIM",
    "SVD",
    "UBCF",
    "Bayes",
    "Best",
    "BestList",
    "Bias",
    "BiasedSVD",
    "BiasedUserCF",
    "BuyAgain",
    "Candidates",
    "Content",
    "ContentSVD",
    "Cornac",
    "CornacBERT4Rec",
    "CornacBPR",
    "CornacGRU4Rec",
    "CornacSASRec",
    "CornacVAECF",
    "Eigentaste",
    "Gaussian",
    "GlobalMean",
    "Hybrid",
    "ImplicitALS",
    "ImputedSVD",
    "ItemCF",
    "ItemKNN",
    "ItemMean",
    "Model",
    "MostPopular",
    "Popular",
    "Predictions",
    "Query",
    "RP3beta",
    "Ranker",
    "RidgeSVD",
    "SurpriseBaseline",
    "SurpriseCoClustering",
    "SurpriseKNN",
    "SurpriseNMF",
    "SurpriseNormal",
    "SurpriseSVD",
    "SurpriseSVDpp",
    "SurpriseSlopeOne",
    "Trending",
    "UserCF",
    "UserMean",
    "as_model",
]
