import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyirtq import InputError, ResultWarning, compute_residual_fit, est_irt, est_mg
from tests.diagnostics.exams import apply_design, draw_exam
from tools.benchmarks import inputs


@pytest.mark.parametrize("design", ["complete", "booklets", "routing", "omissions"])
@pytest.mark.parametrize(("person_count", "item_count"), [(120, 9), (300, 30), (5000, 12)])
def test_flags_hold_their_level(design, person_count, item_count):
    group, tables = np.arange(person_count) % 2, []
    for seed in range(180 // item_count):
        items, data, _ = draw_exam(seed, person_count, item_count, mean=0.8 * group)
        with warnings.catch_warnings(action="ignore", category=ResultWarning):
            tables.append(
                compute_residual_fit(items, apply_design(design, items, data), group=group)
            )
    table = pd.concat(tables)
    assert table["flag"].mean() <= 0.05
    assert (table["flag_0"] | table["flag_1"]).mean() <= 0.05
    assert table["adjusted_infit"].mean() == pytest.approx(1, abs=0.025)


def test_item_without_discrimination_is_flagged_under_rasch():
    items, data, _ = draw_exam(0, 1000, 20, ("1PLM",))
    data[:, 3] = np.random.default_rng(0).random(1000) < 0.5
    result = compute_residual_fit(est_irt(items, data, se=False, verbose=False))
    assert result.loc[result["flag"], "id"].tolist() == ["V4"]
    assert result.loc[3, "infit"] > 1.2


def test_group_rmsd_finds_dif_and_ignores_impact():
    group = np.repeat(["north", "south"], 1500)
    items, data, theta = draw_exam(1, 3000, 20, ("2PLM",), mean=np.repeat([0, -1], 1500))
    harder = items.assign(**{"par.2": items["par.2"] + 1.2})
    item = items["par.2"].add(1).abs().idxmin()
    data[1500:, item] = inputs.draw_responses(np.random.default_rng(0), harder, theta[1500:])[
        :, item
    ]
    result = compute_residual_fit(items, data, group=group)
    assert np.flatnonzero(result["flag_south"]).tolist() == [item]
    assert not result["flag_north"].any()
    assert_allclose(result["rmsd"], compute_residual_fit(items, data)["rmsd"])


def test_result_does_not_depend_on_the_ability_scale():
    items, data, _ = draw_exam(2, 800, 12, ("2PLM",), mean=1.5)
    scaled = items.assign(**{"par.1": items["par.1"] / 100, "par.2": 500 + 100 * items["par.2"]})
    columns = ["infit", "outfit", "rmsd", "adjusted_infit"]
    expected = compute_residual_fit(items, data)[columns]
    assert_allclose(compute_residual_fit(scaled, data)[columns], expected, 1e-3)


def test_multiple_group_fit_supplies_its_groups():
    items, data, _ = draw_exam(3, 1200, 8, ("2PLM",), mean=np.repeat([0, 0.8], 600))
    fit = est_mg(
        [items[:6], items[2:].reset_index(drop=True)],
        [data[:600, :6], data[600:, 2:]],
        group_name=["a", "b"],
        free_group=[2],
        verbose=False,
    )
    result = compute_residual_fit(fit)
    assert result["n_b"].tolist() == [0, 0] + [600] * 6
    assert result["rmsd_b"].isna().tolist() == [True] * 2 + [False] * 6
    assert result["rmsd_b"].max() < 0.04


def test_sparse_mean_squares_equal_their_definition():
    items, data, theta = draw_exam(4, 2000, 120, ("2PLM",))
    data = apply_design("sparse", items, data)
    a, b = items["par.1"].to_numpy(), items["par.2"].to_numpy()
    p = np.where(np.isnan(data), np.nan, 1 / (1 + np.exp(-1.7 * a * (theta[:, None] - b))))
    squares, variances = (data - p) ** 2, p * (1 - p)
    result = compute_residual_fit(items, data, 1.7, score=theta)
    assert_allclose(result["infit"], np.nansum(squares, 0) / np.nansum(variances, 0))
    assert_allclose(result["outfit"], np.nanmean(squares / variances, 0), 1e-5)


def test_rare_item_and_small_group_give_na_with_the_reason():
    items, data, _ = draw_exam(5, 200, 8)
    with pytest.warns(ResultWarning, match="RMSD in group 'TRUE' is NA"):
        assert compute_residual_fit(items, data, group=np.arange(200) < 5)["rmsd_TRUE"].isna().all()
    data = data.astype(float)
    data[10:, 0] = np.nan
    with pytest.warns(ResultWarning, match="NA for item 'V1': it needs 20 examinees"):
        row = compute_residual_fit(items, data).iloc[0]
    assert row[["infit", "outfit", "rmsd"]].isna().all()
    assert not row["flag"]
    with pytest.raises(InputError, match="3 labels for the 200 rows"):
        compute_residual_fit(items, data, group=[1, 2, 3])
