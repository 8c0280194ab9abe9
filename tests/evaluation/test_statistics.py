import numpy as np
import pytest
import scipy.stats

from jester_eval.evaluation.statistics import Estimates, holm


def simulate(rng, n_users, n_models=1):
    """Equally good models. A user's errors share an offset and a size, so the true MSE is 1 + 4 * 13/12."""
    counts = rng.integers(5, 60, n_users)
    users = np.repeat(np.arange(n_users), counts)
    noise = rng.normal(0, 2, (len(users), 1)) * rng.uniform(0.5, 1.5, (n_users, 1))[users]
    errors = noise + rng.normal(size=(n_users, n_models))[users]
    sums = np.column_stack([np.bincount(users, column**2) for column in errors.T])
    return Estimates.of_mean(sums, counts, root=True)


def test_intervals_cover_the_truth_at_their_stated_rate():
    rng = np.random.default_rng(0)
    trials = [simulate(rng, 200) for _ in range(1500)]
    covered = [abs(trial.values[0] - np.sqrt(1 + 13 / 3)) <= trial.margins()[0] for trial in trials]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(("n_models", "lowest"), [(2, 0.035), (6, 0.02)])
def test_equally_good_models_are_called_different_about_5_percent_of_the_time(n_models, lowest):
    rng = np.random.default_rng(1)
    trials = [simulate(rng, 200, n_models) for _ in range(1500)]
    false_alarms = [(trial.p_values()[trial.values.argmin()] < 0.05).any() for trial in trials]
    assert lowest < np.mean(false_alarms) < 0.065


@pytest.mark.parametrize("n_users", [30, 20_000])
def test_with_one_rating_a_user_it_is_the_paired_t_test(n_users):
    rng = np.random.default_rng(2)
    sums = rng.uniform(1, 3, (n_users, 1)) + rng.uniform(0, 1, (n_users, 2))
    estimates, classic = Estimates.of_mean(sums, np.ones(n_users)), scipy.stats.ttest_rel(*sums.T)
    assert estimates.difference_margins()[0, 1] == pytest.approx(np.ptp(classic.confidence_interval()) / 2, rel=0.08)
    assert estimates.p_values()[0, 1] == pytest.approx(classic.pvalue, abs=0.04)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("sums", [[[1, 1], [2, 2], [4, 4]], [[1, 9]]])
def test_identical_models_or_a_single_user_show_no_difference(sums):
    assert Estimates.of_mean(np.array(sums), np.ones(len(sums))).p_values()[0, 1] == 1
