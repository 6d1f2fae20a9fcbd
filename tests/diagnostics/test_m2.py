import itertools

import numpy as np
import pytest
from scipy import stats

from pyirtq import InputError, ResultWarning, compute_m2, est_irt, est_item, est_mg, load_lsat6
from pyirtq.irt.item_table import read_item_table
from tests.diagnostics.exams import draw_exam, mask_booklets, mask_by_routing
from tools.benchmarks import inputs

FIT_OPTIONS = {"se": False, "verbose": False}


def compute_pattern_probabilities(items, weights, patterns):
    bank = read_item_table(items, 1.7)
    probabilities = bank.compute_probabilities(weights["theta"].to_numpy())
    return probabilities[bank.categories.first + patterns].prod(axis=1) @ weights["weight"]


@pytest.mark.parametrize("model", ["GPCM", "GRM"])
def test_statistic_equals_its_definition_over_all_patterns(model):
    items, data, _ = draw_exam(0, 800, 5, (model, "2PLM"))
    fit = est_irt(items, data, D=1.7, **FIT_OPTIONS)
    cats = items["cats"].tolist()
    patterns = np.array(list(itertools.product(*map(range, cats))))

    def compute_moments(scores):
        singles = [scores[:, j] == k for j, count in enumerate(cats) for k in range(1, count)]
        pairs = [scores[:, j] * scores[:, k] for j, k in itertools.combinations(range(5), 2)]
        return np.array(singles + pairs, dtype=float)

    design = compute_moments(patterns)
    probabilities = compute_pattern_probabilities(fit.par_est, fit.weights, patterns)
    expected = design @ probabilities
    derivatives = []
    for item, count in enumerate(cats):
        for column in range(count):
            shifted = fit.par_est.copy()
            shifted.loc[item, f"par.{column + 1}"] += 1e-7
            changed = compute_pattern_probabilities(shifted, fit.weights, patterns)
            derivatives.append(design @ (changed - probabilities) / 1e-7)
    complement = np.linalg.svd(np.transpose(derivatives))[0][:, len(derivatives) :]
    covariance = design * probabilities @ design.T - np.outer(expected, expected)
    residuals = (compute_moments(data).mean(axis=1) - expected) @ complement
    statistic = 800 * residuals @ np.linalg.solve(complement.T @ covariance @ complement, residuals)

    result = compute_m2(fit)
    assert (result.name, result.df) == ("C2", complement.shape[1])
    assert result.statistic == pytest.approx(statistic, rel=1e-5)


@pytest.mark.parametrize("design", ["complete", "booklets", "omissions"])
def test_p_values_are_uniform_under_the_model(design):
    rng, p_values = np.random.default_rng(1), []
    for seed in range(60):
        items, data, _ = draw_exam(seed, 900, 9, inputs.MIXED, mean=0.4)
        if design != "complete":
            data = (mask_booklets if design == "booklets" else inputs.mask_at_random)(rng, data)
        p_values.append(compute_m2(items, data).p)
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_second_dimension_is_detected():
    items, data, _ = draw_exam(2, 1000, 12, ("2PLM",), correlation=0.4)
    result = compute_m2(est_irt(items, data, **FIT_OPTIONS))
    assert result.p < 1e-4
    assert 0 < result.rmsea_lower < result.rmsea < result.rmsea_upper


@pytest.mark.filterwarnings("ignore::pyirtq.ConvergenceWarning")
@pytest.mark.parametrize(
    ("options", "df"),
    [
        ({"model": "1PLM"}, 9),
        ({"model": "1PLM", "fix_a_1pl": True}, 10),
        ({"model": "3PLM", "fix_g": True}, 5),
    ],
)
def test_df_counts_the_free_parameters(options, df):
    assert compute_m2(est_irt(data=load_lsat6(), cats=2, **options, **FIT_OPTIONS)).df == df


def test_fixed_items_and_the_free_distribution_count():
    items, data, theta = draw_exam(3, 1500, 8, ("2PLM",), mean=0.6)
    result = compute_m2(est_irt(items, data, fipc=True, fix_loc=[1, 2, 3], **FIT_OPTIONS))
    assert result.df == 36 - 10 - 2
    assert result.p > 0.01
    assert compute_m2(est_item(items, data, theta, verbose=False)).df == 36 - 16


def test_groups_share_their_items():
    items, data, _ = draw_exam(4, 2000, 8, ("2PLM",), mean=np.repeat([0, 0.8], 1000))
    forms = [items[:6], items[2:].reset_index(drop=True)]
    fit = est_mg(forms, [data[:1000, :6], data[1000:, 2:]], free_group=[2], **FIT_OPTIONS)
    result = compute_m2(fit)
    assert result.df == 2 * 21 - 16 - 2
    assert result.p > 0.01


def test_adaptive_test_gives_na_with_the_reason():
    items, data, _ = draw_exam(5, 1500, 24, ("2PLM",))
    with pytest.warns(ResultWarning, match="differ in ability"):
        result = compute_m2(items, mask_by_routing(items, data))
    assert np.isnan([result.statistic, result.p, result.rmsea, result.rmsea_upper]).all()
    assert "differ in ability" in result.note


@pytest.mark.parametrize(
    ("shape", "reason"), [((500, 3), "no degrees of freedom"), ((10, 8), "20 responses")]
)
def test_small_input_gives_na_with_the_reason(shape, reason):
    items, data, _ = draw_exam(6, *shape, ("2PLM",))
    with pytest.warns(ResultWarning, match=reason):
        assert np.isnan(compute_m2(items, data).p)


def test_too_many_moments_are_refused():
    items, data, _ = draw_exam(7, 50, 155, ("2PLM",))
    with pytest.raises(InputError, match="12,090 moments; the limit is 12,000"):
        compute_m2(items, data)
