import statistics
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import pyirtq
from pyirtq.dif.regression_correction import compute_exact_moments
from r_reference.inputs.dif import insert_missing, replace_values
from tests.dif.helpers import get_table, make_seeded_study, run_analysis


def compute_by_definition(sample, item, included=True):
    """Return beta, its standard error and the number of responses used, at the default settings."""
    persons = pd.DataFrame({"theta": sample.score, "error": sample.se**2, "group": sample.group})
    included = np.broadcast_to(included, len(persons))
    by_group = persons[included].groupby("group")
    mean = by_group.mean().loc[sample.group].reset_index()
    reliability = 1 - mean["error"] / by_group["theta"].var().to_numpy()[sample.group]
    corrected = mean["theta"] + reliability * (persons["theta"] - mean["theta"])
    for n_bins in range(80, 9, -1):
        bins = pd.cut(
            corrected,
            np.linspace(corrected.min(), corrected.max(), n_bins + 1),
            include_lowest=True,
        )
        bin_statistics = pd.Series(sample.data[:, item]).groupby(
            [bins, sample.group], observed=False
        )
        bin_statistics = bin_statistics.agg(["count", "mean", "var"]).unstack()
        kept = bin_statistics[bin_statistics["count"].min(axis=1) >= 3]
        if (kept["count"].sum() / bin_statistics["count"].sum() >= 1 - 0.075).all():
            break
    n = kept["count"].sum(axis=1)
    variance = (n / n.sum()) ** 2 @ (kept["var"] / kept["count"]).sum(axis=1)
    return n @ (kept["mean"][0] - kept["mean"][1]) / n.sum(), variance**0.5, n.sum()


@pytest.mark.parametrize(
    ("n_persons", "missing_proportion"), [(1200, 0.3), (30_000, 0), (60_000, 0.8)]
)
def test_beta_follows_its_definition(n_persons, missing_proportion):
    sample = make_seeded_study(n_persons, [2] * 10)
    sample.data = insert_missing(sample.data, missing_proportion)
    sample.score += pyirtq.runif(n_persons, 0, 1e-3)  # Rounded scores would fall on bin edges.
    actual = get_table(run_analysis("catsib", sample))
    for item in (1, 9):
        assert_allclose(
            actual.iloc[item][["beta", "se", "n.total"]].tolist(),
            compute_by_definition(sample, item),
            atol=5.1e-5,
        )


def test_full_and_mostly_missing_data_are_binned_alike():
    sample = make_seeded_study(500, [2] * 6)
    sample.data, sample.score[:5], sample.group = (
        insert_missing(sample.data, 0.3),
        np.nan,
        replace_values(sample.group, slice(3, 9), np.nan),
    )
    pool = np.hstack([sample.data, np.full((500, 30), np.nan)])
    with pytest.warns(pyirtq.PyirtqWarning):
        full, sparse = (
            run_analysis("catsib", sample, x=None, data=data).no_purify
            for data in (sample.data, pool)
        )
    for key, bins in full.contingency.items():
        assert_frame_equal(sparse.contingency[key], bins)


def test_contingency_tables_add_up_to_the_statistics():
    result = run_analysis("catsib", make_seeded_study(400, [2] * 4), item_skip=3)
    bins = result.no_purify.contingency["I2"]
    assert bins["bin"].iloc[-1] == "Total"
    assert bins["weight"].sum() == pytest.approx(1)
    assert bins["beta"][:-1].sum() == pytest.approx(get_table(result)["beta"][1], abs=5e-5)
    assert np.isnan(result.no_purify.contingency["I3"])


def test_an_item_without_a_shared_bin_is_not_tested():
    sample = make_seeded_study(400, [2] * 4)
    separated = replace_values(sample.data, ((sample.group == 1) == (sample.score < 0), 0), np.nan)
    with pytest.warns(pyirtq.ResultWarning, match="No bin .* item 'I1'"):
        result = run_analysis(
            "catsib", sample, data=separated, score=sample.score + np.sign(sample.score)
        )
    assert get_table(result)["beta"].isna().tolist() == [True, False, False, False]
    assert result.no_purify.contingency["I1"]["bin"].tolist() == ["Total"]


def test_nothing_flagged_keeps_the_component():
    assert (
        run_analysis("catsib", make_seeded_study(200, [2] * 4), alpha=1e-30).no_purify["dif_item"]
        is None
    )


def test_purification_that_leaves_no_shared_bin_is_incomplete():
    sample = make_seeded_study(400, [2] * 20, shift=3)
    sample.data[np.ix_(sample.group == 0, np.arange(10, 20))] = np.nan
    sample.data[np.ix_(sample.group == 1, [0, *range(2, 10)])] = np.nan
    with pytest.warns(pyirtq.PyirtqWarning) as caught:
        result = run_analysis("catsib", sample, purify=True)
    assert any("No remaining item has a bin" in str(warning.message) for warning in caught)
    assert (result.with_purify.complete, result.with_purify.dif_item) == (False, 2)


def test_low_reliability_is_reported_once():
    sample = make_seeded_study(400, [2] * 5, shifted=[0, 1], shift=2)
    with pytest.warns(pyirtq.PyirtqWarning) as caught, pyirtq.config_context(r_defaults=True):
        result = run_analysis("catsib", sample, score=None, method="EAP", purify=True, n_bin=[2, 1])
    assert result.with_purify.n_iter > 1
    assert sum("was estimated as" in str(warning.message) for warning in caught) == 1


def test_equal_abilities_make_one_bin():
    sample = make_seeded_study(100, [2] * 3)
    actual = get_table(run_analysis("catsib", sample, score=np.zeros(100), se=np.zeros(100)))
    assert_allclose(
        actual["beta"], sample.data[0::2].mean(axis=0) - sample.data[1::2].mean(axis=0), atol=5e-5
    )


@pytest.mark.parametrize("n_values", [10, 50, 5000])
def test_group_moments_are_correctly_rounded(n_values):
    for seed in range(5):
        values = np.random.default_rng(seed).normal(0.3, 1, n_values).round(1)
        mean, variance = compute_exact_moments(values)
        assert mean == statistics.mean(values.tolist())
        squares = sum((Fraction(value) - Fraction(mean)) ** 2 for value in values.tolist())
        assert variance == float(squares / (n_values - 1))


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_rho_screen_omits_large_errors_from_the_correction_only():
    sample = make_seeded_study(1200, [2] * 10)
    sample.score += pyirtq.runif(1200, 0, 1e-3)
    sample.se[:40] = 5
    actual = get_table(run_analysis("catsib", sample, rho_screen=True))
    for item in (1, 9):
        expected = compute_by_definition(sample, item, sample.se < 5)
        assert_allclose(
            actual.iloc[item][["beta", "se", "n.total"]].tolist(), expected, atol=5.1e-5
        )
    assert not actual["beta"].equals(get_table(run_analysis("catsib", sample))["beta"])
