"""Results do not depend on how the examinees are weighted, sorted and split into blocks."""

import pickle

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_limits

import pyirtq
from pyirtq import config_context, est_irt, est_item, est_mg
from pyirtq.calibration.e_step import LogTables, compute_block_counts
from pyirtq.calibration.response_blocks import split_sample
from pyirtq.calibration.sample import Sample
from pyirtq.responses.blocks import Responses
from pyirtq.responses.categories import Categories
from tests.calibration.helpers import (
    MIXED,
    RATING,
    compute_gradients,
    compute_log_likelihoods,
    get_values,
    simulate_responses,
)
from tools.benchmarks import inputs

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.ConvergenceWarning")

COUNTS = np.random.default_rng(1).integers(0, 4, 300)


def assert_same_fit(fit, other, rtol=1e-7):
    tables = (getattr(side.estimates, "overall", side.estimates) for side in (fit, other))
    pd.testing.assert_frame_equal(*tables, rtol=rtol)
    assert fit.get("niter") == other.get("niter")
    assert fit.get("bic", 0) == pytest.approx(other.get("bic", 0), rel=rtol)


def test_integer_weights_are_repeated_rows():
    data = simulate_responses(MIXED, 300)
    repeated, anchor = np.repeat(data, COUNTS, axis=0), {"fipc": True, "fix_loc": [1, 2]}
    fit, other = (
        est_irt(MIXED, data, case_weights=COUNTS, **anchor),
        est_irt(MIXED, repeated, **anchor),
    )
    assert_same_fit(fit, other)
    pd.testing.assert_frame_equal(fit.group_par, other.group_par)
    assert (fit.ncase, len(fit.posterior_dist)) == (COUNTS.sum(), 300)


def test_integer_weights_are_repeated_rows_of_a_group():
    first, second = (
        simulate_responses(RATING, 200),
        simulate_responses(RATING, 300, seed=2, mean=0.4),
    )
    assert_same_fit(
        est_mg([RATING] * 2, [first, second], free_group=2, case_weights=[None, COUNTS]),
        est_mg([RATING] * 2, [first, np.repeat(second, COUNTS, axis=0)], free_group=2),
    )


def test_integer_weights_are_repeated_rows_with_known_abilities():
    pyirtq.set_seed(1)
    theta = pyirtq.rnorm(300)
    data = np.asarray(pyirtq.simdat(MIXED, theta))
    fit = est_item(MIXED, data, theta, case_weights=COUNTS)
    other = est_item(MIXED, np.repeat(data, COUNTS, axis=0), np.repeat(theta, COUNTS))
    assert_same_fit(fit, other)
    np.testing.assert_array_equal(fit.n_response, other.n_response)


def make_large_sample(design):
    rng = np.random.default_rng(1)
    if design == "adaptive":
        items = inputs.draw_items(rng, 100, ["2PLM"])
        data = inputs.mask_adaptively(rng, items, rng.normal(size=6000), answers=8)
        return items, data.astype(float)
    items = inputs.draw_items(rng, 30, inputs.MIXED)
    data = inputs.draw_responses(rng, items, rng.normal(size=6000)).astype(float)
    if design == "booklets":
        data[:3000, :10] = data[3000:5900, 20:] = np.nan
    return items, inputs.mask_at_random(rng, data, 0.1 * (design == "gaps"))


for_each_design = pytest.mark.parametrize("design", ["complete", "gaps", "booklets", "adaptive"])


@for_each_design
@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_any_number_of_threads_gives_the_same_bits(design):
    items, data = make_large_sample(design)
    fits = []
    for n_threads in (1, 3):
        with threadpool_limits(n_threads):
            fits.append(est_irt(items, data, MaxE=6))
    np.testing.assert_array_equal(*(get_values(fit.estimates) for fit in fits))
    assert fits[0].loglikelihood == fits[1].loglikelihood
    expected = compute_log_likelihoods(items, get_values(fits[0].par_est), data).sum()
    assert fits[0].loglikelihood == pytest.approx(expected, rel=1e-12)


@for_each_design
@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_skipping_nodes_changes_no_number(design):
    items, data = make_large_sample(design)
    skipping, exact = (est_irt(items, data, MaxE=12, Etol=Etol) for Etol in (1e-4, 0))
    assert_same_fit(skipping, exact, rtol=1e-6)


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_sparse_answers_give_the_cross_products_too():
    items, data = make_large_sample("adaptive")
    data = data[:1500]
    with config_context(r_defaults=True):
        fit = est_irt(items, data, MaxE=2, fipc=True, fix_loc=range(6, 101))
    weights = fit.weights["weight"].to_numpy()
    scores = compute_gradients(
        lambda point: compute_log_likelihoods(items, point, data, weights=weights), fit
    )
    np.testing.assert_allclose(
        np.linalg.inv(fit.covariance), scores @ scores.T, rtol=1e-5, atol=1e-6
    )


@for_each_design
@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_scores_stored_by_column_give_the_same_bits(design):
    items, data = make_large_sample(design)
    by_row, by_column = (est_irt(items, np.array(data, order=order), MaxE=2) for order in "CF")
    np.testing.assert_array_equal(get_values(by_row.estimates), get_values(by_column.estimates))
    np.testing.assert_array_equal(by_column.data, data)


@pytest.mark.parametrize("order", "CF")
def test_a_fit_is_unaffected_by_later_changes_of_the_input(order):
    data = np.array(simulate_responses(RATING, 200), dtype=np.int8, order=order)
    fit, original = est_irt(RATING, data, MaxE=2), data.copy()
    data[:] = 0
    np.testing.assert_array_equal(fit.data, original)


def test_a_pickled_block_holds_only_its_own_rows():
    codes = np.random.default_rng(1).integers(0, 2, (2000, 40), dtype=np.int8)
    sizes = []
    for copy_count in (2, 20):
        responses = Responses(np.tile(codes, (copy_count, 1)), Categories(np.full(40, 2)))
        groups = [slice(0, 2000), slice(2000, len(responses))]
        block = split_sample(Sample(responses, groups, np.ones(len(responses))), 49)[0]
        sizes.append(len(pickle.dumps(block)))
    assert sizes[0] == sizes[1]
    tables = LogTables(np.full((80, 3), np.log(0.5)), np.full((1, 3), np.log(1 / 3)))
    counts, *_ = compute_block_counts(pickle.loads(pickle.dumps(block)), tables, slice(None))
    np.testing.assert_allclose(counts[1::2].sum(axis=1), codes.sum(axis=0))
