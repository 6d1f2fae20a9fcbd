import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.stats.contingency_tables import StratifiedTable

from pyirtq import (
    DataWarning,
    InputError,
    LongResponses,
    ResultWarning,
    compute_mantel_haenszel,
    load_lsat6,
)
from tests.diagnostics.exams import apply_design, draw_exam
from tools.benchmarks import inputs


def draw_groups(seed, person_count, item_count, models=("1PLM",), shifts=()):
    """The focal group is 0.7 lower in ability, and its first items are harder by `shifts`."""
    is_focal = np.arange(person_count) % 2 == 1
    items, data, theta = draw_exam(seed, person_count, item_count, models, mean=-0.7 * is_focal)
    rng = np.random.default_rng(seed + 1000)
    for item, shift in enumerate(shifts):
        data[is_focal, item] = inputs.draw_responses(rng, items, theta[is_focal] - shift)[:, item]
    return items, data, np.where(is_focal, "focal", "reference")


def make_tables(scores, group, strata):
    """Return the 2 x 2 table of each stratum with two examinees, correct responses first."""
    tables = np.zeros((strata.max() + 1, 2, 2))
    np.add.at(tables, (strata, (group == "focal").astype(int), 1 - scores.astype(int)), 1)
    return StratifiedTable(list(tables[tables.sum(axis=(1, 2)) > 1]))


def test_booklets_are_stratified_by_booklet_and_total():
    items, data, group = draw_groups(0, 1500, 12, shifts=[0.8])
    data = apply_design("booklets", items, data)
    strata = (np.nansum(data, axis=1) + 20 * np.isnan(data).argmax(axis=1)).astype(int)
    answered = ~np.isnan(data[:, 0])
    expected = make_tables(data[answered, 0], group[answered], strata[answered])
    row = compute_mantel_haenszel(data, group, "focal").dif_stat.iloc[0]
    assert row["odds_ratio"] == pytest.approx(expected.oddsratio_pooled)
    assert row["se_delta"] == pytest.approx(2.35 * expected.logodds_pooled_se)
    assert row["chi_square"] == pytest.approx(expected.test_null_odds(correction=True).statistic)


def test_polytomous_statistics_equal_their_definitions():
    _, data, group = draw_groups(1, 800, 8, ("GPCM",), shifts=[0.7])
    frame = pd.DataFrame({"x": data[:, 0], "focal": group == "focal", "total": data.sum(axis=1)})
    deviation = variance = difference = focal_count = 0
    for _, stratum in frame.groupby("total"):
        focal, reference = (stratum.loc[stratum["focal"] == key, "x"] for key in (True, False))
        if len(focal) and len(reference):
            deviation += focal.sum() - len(focal) * stratum["x"].mean()
            variance += len(focal) * len(reference) / len(stratum) * stratum["x"].var()
            difference += len(focal) * (focal.mean() - reference.mean())
            focal_count += len(focal)
    smd, pooled_sd = difference / focal_count, frame.groupby("focal")["x"].var().mean() ** 0.5
    row = compute_mantel_haenszel(data, group, "focal").dif_stat.iloc[0]
    actual = row[["chi_square", "smd", "effect_size"]].tolist()
    assert_allclose(actual, [deviation**2 / variance, smd, smd / pooled_sd])
    assert row[["ets_class", "favours"]].tolist() == ["C", "reference"]
    assert np.isnan(row["odds_ratio"])


@pytest.mark.parametrize("design", ["complete", "booklets", "routing", "omissions", "sparse"])
def test_level_holds_with_impact(design):
    tables = []
    for seed in range(20):
        items, data, group = draw_groups(seed, 2000, 30)
        data = apply_design(design, items, data)
        tables.append(compute_mantel_haenszel(data, group, "focal").dif_stat)
    table = pd.concat(tables)
    assert 0.02 < (table["p"] < 0.05).mean() < 0.07
    assert abs(table["delta"].mean()) < 0.05


@pytest.mark.parametrize("person_count", [100, 500, 20_000])
def test_class_c_is_rare_without_dif(person_count):
    exams = (draw_groups(seed, person_count, 15, inputs.MIXED) for seed in range(12))
    tables = [compute_mantel_haenszel(data, group, "focal").dif_stat for _, data, group in exams]
    assert (pd.concat(tables)["ets_class"] == "C").mean() <= 0.05


@pytest.mark.parametrize("design", ["complete", "omissions"])
def test_purification_recovers_the_effect_sizes(design):
    shifts = [1, 1, 1, 1, 0.53, -1]
    items, data, group = draw_groups(2, 20_000, 16, shifts=shifts)
    data = apply_design(design, items, data)
    result = compute_mantel_haenszel(data, group, "focal", purify=True)
    table = result.dif_stat
    assert_allclose(table["delta"], -2.35 * np.pad(shifts, (0, 10)), atol=0.3)
    assert "".join(table["ets_class"]) == "CCCCBC" + "A" * 10
    assert table["favours"][4:6].tolist() == ["reference", "focal"]
    assert sorted(result.excluded_items) == table["id"][:6].tolist()


def test_score_replaces_the_total():
    _, data, group = draw_groups(3, 3000, 20, shifts=[1])
    expected = compute_mantel_haenszel(data, group, "focal").dif_stat
    actual = compute_mantel_haenszel(data, group, "focal", score=data.sum(axis=1) / 7).dif_stat
    pd.testing.assert_frame_equal(actual, expected)
    score = data.sum(axis=1) + np.random.default_rng(0).random(3000) / 2
    actual = compute_mantel_haenszel(data, group, "focal", score=score).dif_stat
    assert_allclose(actual["delta"], expected["delta"], atol=0.15)
    with pytest.raises(InputError, match="`purify` changes the total score"):
        compute_mantel_haenszel(data, group, "focal", score=score, purify=True)


def test_infinite_odds_ratio_is_class_c():
    _, data, group = draw_groups(4, 600, 20)
    data[group == "focal", 0] = 0
    row = compute_mantel_haenszel(data, group, "focal").dif_stat.iloc[0]
    assert row[["delta", "ets_class", "favours"]].tolist() == [-np.inf, "C", "reference"]


def test_untestable_items_are_na_with_the_reason():
    _, data, group = draw_groups(5, 300, 10)
    data[:, 0] = 1
    with pytest.warns(ResultWarning, match="'V1': the item score is constant"):
        row = compute_mantel_haenszel(data, group, "focal").dif_stat.iloc[0]
    assert row[["delta", "p", "ets_class", "favours"]].isna().all()
    with pytest.warns(ResultWarning, match="fewer than 10 examinees"):
        assert compute_mantel_haenszel(data[:12], group[:12], "focal").dif_stat["p"].isna().all()


def test_examinees_without_a_label_are_left_out():
    _, data, group = draw_groups(6, 300, 10)
    with pytest.warns(DataWarning, match="20 of 300 examinees"):
        actual = compute_mantel_haenszel(data, [None] * 20 + list(group[20:]), "focal")
    expected = compute_mantel_haenszel(data[20:], group[20:], "focal")
    pd.testing.assert_frame_equal(actual.dif_stat, expected.dif_stat)


@pytest.mark.parametrize("is_long", [False, True])
def test_scores_coded_from_one_are_refused_unless_the_categories_are_given(is_long):
    data, group = load_lsat6() + 1, ["a", "b"] * 500
    if is_long:
        rows = data.stack().rename_axis(["person", "item"]).reset_index(name="response")
        data = LongResponses(rows)
    with pytest.raises(InputError, match="looks coded from 1"):
        compute_mantel_haenszel(data, group, "b")
    assert compute_mantel_haenszel(data, group, "b", cats=[3] * 5).dif_stat["p"].notna().all()


def test_a_column_of_total_scores_is_refused():
    data = load_lsat6()
    with pytest.raises(InputError, match="'total' is the sum of the others"):
        compute_mantel_haenszel(data.assign(total=data.sum(axis=1)), ["a", "b"] * 500, "b")
