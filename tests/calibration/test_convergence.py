"""The default stopping rule and `accelerate=True` both end at the maximum."""

import numpy as np
import pytest
from scipy import stats

from pyirtq import InputError, config_context, est_irt, est_mg
from tests.calibration.helpers import get_values
from tools.benchmarks import inputs
from tools.check_acceleration import compare_fits


def simulate_groups(group_count, group_size, item_count, models, seed=1):
    rng = np.random.default_rng(seed)
    items = inputs.draw_items(rng, item_count, models)
    means = np.append(0, rng.uniform(0, 1, group_count - 1))
    abilities = stats.norm.ppf((np.arange(group_size) + 0.5) / group_size)
    data = [inputs.draw_responses(rng, items, abilities + mean) for mean in means]
    arguments = {"x": [items] * group_count, "data": data, "free_group": range(2, group_count + 1)}
    return arguments, means


def get_means(fit):
    return np.array([table.loc["estimates", "mu"] for table in fit.group_par.values()])


@pytest.mark.parametrize(
    ("group_count", "group_size", "item_count", "models"),
    [(16, 300, 30, ["2PLM"]), (30, 80, 20, ["1PLM"]), (6, 400, 20, ["GRM"])],
)
def test_est_mg_continues_when_r_stops_early(group_count, group_size, item_count, models):
    arguments, true_means = simulate_groups(group_count, group_size, item_count, models)
    fit = est_mg(**arguments, se=False)
    maximum = est_mg(**arguments, se=False, accelerate=True, Etol=1e-7)
    with config_context(r_defaults=True):
        r_fit = est_mg(**arguments, se=False)
    assert abs(get_means(r_fit) - get_means(maximum)).max() > 0.02
    np.testing.assert_allclose(get_means(fit), get_means(maximum), atol=0.005)
    assert abs((get_means(fit) - true_means)[1:].mean()) < 1.5 / np.sqrt(group_size)
    assert fit.loglikelihood.overall > r_fit.loglikelihood.overall
    assert est_mg(**arguments, se=False, Etol=1e-3).niter == r_fit.niter < fit.niter


def test_est_irt_continues_when_r_stops_early():
    rng = np.random.default_rng(1)
    items = inputs.draw_items(rng, 6, ["3PLM"])
    data = inputs.draw_responses(rng, items, rng.normal(size=3000))
    maximum = est_irt(items, data, accelerate=True, Etol=1e-8)
    np.testing.assert_allclose(
        get_values(est_irt(items, data).par_est), get_values(maximum.par_est), atol=0.02
    )


def test_est_mg_continues_along_a_weak_link_to_fixed_items():
    arguments, _ = simulate_groups(3, 200, 40, ["2PLM"])
    items = arguments["x"][0]
    arguments |= {"free_group": [1, 2, 3], "fipc": True, "fix_id": items["id"][:1]}
    maximum = est_mg(**arguments, se=False, accelerate=True, Etol=1e-7)
    r_distance, distance = (
        abs(get_values(fit.par_est.overall) - get_values(maximum.par_est.overall))[:, :2].max()
        for fit in (est_mg(**arguments, se=False, MaxE=500), est_mg(**arguments, se=False))
    )
    assert distance < 0.005 < 0.02 < r_distance


def test_an_accurate_stop_is_that_of_r():
    arguments, _ = simulate_groups(2, 1000, 12, ["2PLM"])
    fit, r_fit = est_mg(**arguments), est_mg(**arguments, MaxE=500)
    assert fit.niter == r_fit.niter
    np.testing.assert_array_equal(
        get_values(fit.par_est.overall), get_values(r_fit.par_est.overall)
    )


@pytest.mark.parametrize(
    ("models", "options"),
    [
        (["2PLM"], {}),
        (["1PLM"], {"fix_a_1pl": True}),
        (["3PLM"], {}),
        (["GRM"], {"group_mean": 0.5, "group_var": 1.5}),
        (inputs.MIXED, {"use_aprior": True, "use_bprior": True}),
        (inputs.MIXED, {"fipc": True, "fix_loc": [1, 2]}),
        (["2PLM"], {"fipc": True, "fix_loc": range(1, 16)}),
        (["GPCM"], {"Quadrature": (11, 3), "fipc": True, "fix_loc": [1, 2, 3]}),
    ],
)
def test_acceleration_reaches_the_same_maximum_in_fewer_cycles(models, options):
    rng = np.random.default_rng(2)
    items = inputs.draw_items(rng, 15, models)
    data = inputs.draw_responses(rng, items, rng.normal(0.3, 1.1, 800))
    unaccelerated, accelerated = (
        est_irt(items, data, se=False, Etol=1e-6, MaxE=3000, accelerate=accelerate, **options)
        for accelerate in (False, True)
    )
    np.testing.assert_allclose(
        get_values(accelerated.par_est), get_values(unaccelerated.par_est), atol=5e-4
    )
    np.testing.assert_allclose(accelerated.weights, unaccelerated.weights, atol=1e-4)
    assert accelerated.niter < unaccelerated.niter


def test_acceleration_reaches_the_same_maximum_with_several_groups():
    arguments, _ = simulate_groups(4, 300, 12, inputs.MIXED)
    unaccelerated, accelerated = (
        est_mg(**arguments, se=False, Etol=1e-6, accelerate=accelerate)
        for accelerate in (False, True)
    )
    np.testing.assert_allclose(get_means(accelerated), get_means(unaccelerated), atol=1e-4)
    assert accelerated.niter < unaccelerated.niter / 5


def test_accelerate_must_be_a_bool():
    with pytest.raises(InputError, match="accelerate"):
        est_irt(data=[[0, 1], [1, 0]], model="2PLM", accelerate="fast")


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize("is_reversed", [True, False], ids=["reversed", "constant"])
def test_acceleration_converges_with_an_item_that_has_no_finite_maximum(is_reversed):
    rng = np.random.default_rng(1)
    items = inputs.draw_items(rng, 8, ["GRM"])
    data = inputs.draw_responses(rng, items, rng.normal(size=500))
    data[:, 0] = data.max() - data[:, 0] if is_reversed else 0
    unaccelerated, accelerated = (
        est_irt(items, data, se=False, accelerate=flag) for flag in (False, True)
    )
    assert accelerated.loglikelihood > unaccelerated.loglikelihood - 0.01
    assert accelerated.niter < 100


def test_the_continuation_adds_no_mass_to_the_tails_of_a_histogram():
    rng = np.random.default_rng(3)
    items = inputs.draw_items(rng, 25, ["2PLM"])
    data = inputs.draw_responses(rng, items, rng.normal(size=500), 1.702)
    options = {"EmpHist": True, "use_aprior": True, "se": False}
    fit = est_irt(items, data, 1.702, **options)
    assert fit.loglikelihood >= est_irt(items, data, 1.702, MaxE=500, **options).loglikelihood
    assert fit.weights["weight"].iloc[[0, -1]].max() < 1e-10


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
def test_acceleration_follows_r_if_a_duplicated_item_creates_local_maxima():
    rng = np.random.default_rng(1)
    items = inputs.draw_items(rng, 8, ["GRM"])
    data = inputs.draw_responses(rng, items, rng.normal(size=400))
    data[:, 0] = data[:, 1]
    unaccelerated, accelerated = (
        est_irt(items, data, se=False, accelerate=flag) for flag in (False, True)
    )
    assert accelerated.par_est.equals(unaccelerated.par_est)


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 6, 57])
def test_acceleration_ends_as_near_the_maximum_as_r_on_a_random_design(seed):
    outcome = compare_fits(seed)
    assert outcome.is_as_near, outcome
