import io
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from statistics import mean, stdev

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Bias, GlobalMean
from jester_eval.report import export
from jester_eval.report.markup import Table
from jester_eval.study.sections import Section
from tests.support import SMALL, as_frame, random_ratings

RATINGS = random_ratings()
A4_POINTS = 597
ODD_NAMES = ["[a]*b_c & 100% #1 {x} $y$ ~^\\", '<i>|"q"--`', "Ångström šťęß", "日я🙂", "a long label " * 6]


def test_verdicts():
    frame = api.compare(RATINGS, [GlobalMean(), Bias(name="twin"), Bias()]).frame
    assert frame["model"].tolist() == ["Bias", "twin", "GlobalMean"]
    assert frame["verdict"].tolist() == ["leader", "no clear difference", "worse"]
    assert 0 < frame["difference_ci_low"][2] < frame["rmse"][2] - frame["rmse"][0] < frame["difference_ci_high"][2]


def test_different_splits_are_never_ranked_together():
    with pytest.raises(UserError, match="one split"):
        api.Leaderboard([api.evaluate(RATINGS, "bias"), api.evaluate(RATINGS, "svd", "ratings")])


def test_names_stay_text_in_every_format():
    sections = [Section([api.compare(RATINGS, [Bias(name="=a|b_c & <i>%"), GlobalMean()])])]
    assert pd.read_csv(io.StringIO(export.as_csv(sections)))["model"][0] == "'=a|b_c & <i>%"
    assert r"=a\|b_c \& \<i\>%" in export.as_markdown(sections)
    latex = export.as_latex(sections)
    assert r"=a\textbar{}b\_c \& \textless{}i\textgreater{}\%" in latex and r"95\% CI" in latex


@given(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1))
def test_any_text_stays_one_cell(text):
    table = Table(text, ["model", text], [[text, "1"]], [text], frozenset({(0, 0)}))
    page = BeautifulSoup(table.as_html(), "html.parser")
    assert [cell.text for cell in page.find_all(["th", "td"])] == ["model", text, text, "1"]
    assert page.find_all("td")[1]["data-column"] == text
    assert table.as_latex().replace(r"\&", "").count("&") == 2


@pytest.fixture(scope="module")
def two_by_three():
    """By data set and model, the run of each seed."""
    data = {"jan": replace(RATINGS, name="jan"), "feb": replace(random_ratings(seed=1), name="feb")}
    models = {"global_mean": "global_mean", "bias": "bias", "svd_ridge rank=3": {"name": "svd_ridge", "rank": 3}}
    return {
        (name, label): [api.evaluate(ratings, model, seed=seed) for seed in range(3)]
        for name, ratings in data.items()
        for label, model in models.items()
    }


def test_two_data_sets_and_three_seeds_make_one_table(two_by_three):
    (table,) = api.results_table(*(run for runs in two_by_three.values() for run in runs)).tables()
    assert table.headers == ["model", "feb", "jan", "mean rank"] and "over 3 seeds" in table.caption
    # The ratings have three factors on top of biases, which fixes the order.
    for rank, (row, label) in enumerate(zip(table.rows, ["svd_ridge rank=3", "bias", "global_mean"], strict=True), 1):
        errors = [[run.metrics["rmse"] for run in two_by_three[data, label]] for data in ("feb", "jan")]
        cells = [f"{mean(each):.4f} ± {stdev(each):.4f}{'*' * (rank > 1)}" for each in errors]
        assert row == [label, *cells, f"{rank}.00"]
    assert table.best == {(0, 1), (0, 2)}
    assert table.as_markdown().count("**") == 4 and table.as_latex().count("textbf") == 2


def test_a_baseline_moves_the_marks_and_a_missing_model_gets_no_rank(two_by_three):
    runs = [run for key, runs in two_by_three.items() for run in runs if key != ("feb", "global_mean")]
    (table,) = api.results_table(*runs, baseline="bias").tables()
    assert [row[2].endswith("*") for row in table.rows] == [True, False, True]
    assert table.rows[2][1::2] == ["not run", ""] and "the baseline, bias" in table.notes[1]


def test_equal_results_share_a_rank():
    table = api.results_table(api.compare(RATINGS, [GlobalMean(), Bias(name="twin"), Bias()]))
    assert table.mean_ranks.to_dict() == {"Bias": 1.5, "twin": 1.5, "GlobalMean": 3}


def test_a_config_has_one_label_on_every_data_set():
    other = replace(random_ratings(seed=1), name="other")
    runs = [api.evaluate(data, "svd", tune={"rank": grid}) for data, grid in ((RATINGS, [1, 2]), (other, [3, 4]))]
    assert sorted(api.results_table(*runs).frame["model"]) == ["svd tuned tune.rank=[1,2]", "svd tuned tune.rank=[3,4]"]


def test_compare_leads_with_the_results_and_exports_them(cli):
    for month, seed in (("jan", 1), ("feb", 2)):
        Path(month).mkdir()
        as_frame(random_ratings(seed=seed)).to_csv(f"{month}/r.csv", index=False)
    printed = cli("-m data=file data.path=jan/r.csv,feb/r.csv model=bias,svd model.rank=3 seed=0,1").out
    for text in (printed, cli("compare out=t.csv").out):
        assert re.search(r"over 2 seeds\s+model +feb/r.csv +jan/r.csv +mean rank", text.partition("verdict")[0])
    frame = pd.read_csv("t.csv", dtype=str, keep_default_na=False).set_index(["data", "model"])
    assert {"rmse", "run_id", "p_value", "seed_sd", "mean_rank"} < set(frame)
    assert frame.loc["jan/r.csv"]["model.rank"].to_dict() == {"bias": "", "svd rank=3": "3"}
    assert set(frame["seed"]) == {"0 1"} and set(frame["split.given"]) == {"15"} and len(frame) == 4
    cli("compare out=t.md")
    assert Path("t.md").read_text().startswith("RMSE (lower is better) by data set")


def test_one_seed_on_one_data_set_needs_no_second_table(cli):
    assert "mean rank" not in cli(f"-m {SMALL} model=bias,global_mean tracking=off").out


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on the PATH")
def test_latex_compiles_with_no_package(tmp_path):
    data = replace(RATINGS, name=ODD_NAMES[0])
    models = [Bias(name=name, user_damping=n) for n, name in enumerate(ODD_NAMES)]
    runs = [api.compare(data, models, seed=seed, metric="ndcg_at_5", good_rating=1) for seed in (0, 1)]
    tables = export.as_latex([Section(api.results_table(*runs).boards)])
    measured = r"\def\makebox[#1]#2{\sbox0{#2}\typeout{TABLE WIDTH \the\wd0}\usebox0}"
    paper = [r"\documentclass{article}\begin{document}", tables, measured, tables, r"\end{document}"]
    (tmp_path / "paper.tex").write_text("\n".join(paper))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert tables.count(r"\begin{table}") == 3
    widths = [float(width) for width in re.findall(r"TABLE WIDTH ([\d.]+)pt", done.stdout)]
    assert len(widths) == 3 and max(widths) < A4_POINTS
