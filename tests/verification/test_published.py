import pytest

from jester_eval.verification.published import Figure


@pytest.mark.slow
def test_reproduce_prints_published_beside_computed(cli, data_dir):
    lines = [" ".join(line.split()) for line in cli("reproduce").out.splitlines()]
    for expected in (
        "j62 and j55 0.2314762 0.2314762 equal",
        "u4 on j9 2.83 2.83 equal",
        "90% of the length 57 57 equal",
        "RMSE, with the slip 5.674937 5.674937 equal",
        "RMSE, done right 2.653424",
        "MAE, done right 1.925596",
        "content rank 33 33 equal",
        "item means 0.203 0.205",
        "gaussian, beside Eigentaste 0.187 0.188",
    ):
        assert any(expected in line for line in lines), expected


@pytest.mark.parametrize("figure", [Figure("", "", "0.363", 0.3636), Figure("", "", "4.4", 4.6, tolerance=0.1)])
def test_a_figure_that_is_off_says_so(figure):
    assert figure.verdict == "DIFFERS"
