import io

import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Bias, GlobalMean
from jester_eval.report import export
from tests.support import random_ratings

RATINGS = random_ratings()


def test_verdicts():
    frame = api.compare(RATINGS, [GlobalMean(), Bias(name="twin"), Bias()]).frame
    assert frame["model"].tolist() == ["Bias", "twin", "GlobalMean"]
    assert frame["verdict"].tolist() == ["leader", "no clear difference", "worse"]
    assert 0 < frame["difference_ci_low"][2] < frame["rmse"][2] - frame["rmse"][0] < frame["difference_ci_high"][2]


def test_different_splits_are_never_ranked_together():
    with pytest.raises(UserError, match="one split"):
        api.Leaderboard([api.evaluate(RATINGS, "bias"), api.evaluate(RATINGS, "svd", "ratings")])


def test_names_stay_text_in_every_format():
    boards = [api.compare(RATINGS, [Bias(name="=a|b_c & <i>%"), GlobalMean()])]
    assert pd.read_csv(io.StringIO(export.as_csv(boards)))["model"][0] == "'=a|b_c & <i>%"
    assert r"=a\|b_c \& \<i\>%" in export.as_markdown(boards)
    latex = export.as_latex(boards)
    assert r"=a\textbar{}b\_c \& \textless{}i\textgreater{}\%" in latex and r"95\% CI" in latex
