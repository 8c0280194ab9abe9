import numpy as np
import pytest
import scipy.stats

from jester_eval.evaluation.statistics import Estimates, corrected_p_values, holm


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
    assert estimates.difference_margins()[0, 1] == pytest.approx(np.ptp(classic.confidence_interval()) / 2, rel=1e-6)
    assert estimates.p_values()[0, 1] == pytest.approx(classic.pvalue, rel=1e-6)


def test_holm_by_hand():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])).tolist() == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize("sums", [[[1, 1], [2, 2], [4, 4]], [[1, 9]]])
def test_identical_models_or_a_single_user_show_no_difference(sums):
    assert Estimates.of_mean(np.array(sums), np.ones(len(sums))).p_values()[0, 1] == 1


def test_an_interval_depends_neither_on_the_order_of_the_users_nor_on_the_other_models():
    rng = np.random.default_rng(3)
    sums, counts, order = rng.uniform(0, 9, (6000, 3)), rng.integers(0, 5, 6000), rng.permutation(6000)
    alone = Estimates.of_mean(sums[order, :1], counts[order], root=True).margins()[0]
    assert alone == pytest.approx(Estimates.of_mean(sums, counts, root=True).margins()[0], rel=1e-9)


def test_groups_are_corrected_for_together():
    samples = np.random.default_rng(4).normal([0, 0.6], 1, (3, 30, 2))
    groups = [Estimates.of_mean(sums, np.ones(30)) for sums in samples]
    classic = [scipy.stats.ttest_rel(*sums.T) for sums in samples]
    smallest = min(table[0, 1] for table in corrected_p_values(groups, [None] * 3))
    assert smallest == pytest.approx(3 * min(test.pvalue for test in classic))
    assert groups[0].difference_margins(3)[0, 1] == pytest.approx(
        np.ptp(classic[0].confidence_interval(1 - 0.05 / 3)) / 2
    )
