import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from pyirtq import DataWarning, InputError, alpha_interval, ctt, ctt_by_booklet
from pyirtq.responses.design import read_design
from tests.classical.helpers import make_item_mask, simulate_scores
from tests.responses import missing_patterns

DESIGNS = {
    "one form": make_item_mask([[0]], [30]),
    "chain": make_item_mask([[0, 1], [1, 2]], [10] * 3),
    "no overlap": make_item_mask([[0], [1], [2]], [8] * 3),
    "balanced blocks": make_item_mask([[b, (b + 1) % 7, (b + 3) % 7] for b in range(7)], [10] * 7),
    "short blocks": make_item_mask([[b, (b + 1) % 7, (b + 3) % 7] for b in range(7)], [4] * 7),
    "pilot blocks": make_item_mask([[0, b] for b in range(1, 7)], [40] + [5] * 6),
    "one pilot item": make_item_mask([[0, b] for b in range(1, 4)], [20, 1, 1, 1]),
    "short and long form": make_item_mask([[0], [0, 1]], [20, 10]),
}
BOOKLET = np.repeat([0, 1], [120, 80])
ITEM_MASK = make_item_mask([[0, 1], [1, 2]], [4, 3, 4])
CATS = [2, 3, 2, 2, 4, 2, 2, 2, 2, 3, 2]
COMPLETE = simulate_scores(200, CATS)
DATA = np.where(ITEM_MASK[BOOKLET], COMPLETE, np.nan)


@pytest.mark.parametrize("sample_size", [100, 1500])
@pytest.mark.parametrize("omissions", [0, 0.05, 0.25])
@pytest.mark.parametrize("name", DESIGNS)
def test_design_is_found_under_scattered_omissions(name, omissions, sample_size):
    administered_mask = np.repeat(DESIGNS[name], sample_size, axis=0)
    design = read_design(
        administered_mask & (np.random.default_rng(1).random(administered_mask.shape) >= omissions)
    )
    assert sorted(design.item_mask.tolist()) == sorted(DESIGNS[name].tolist())
    # The booklet is ambiguous for an examinee who omits every distinguishing item.
    assert (design.item_mask[design.booklet] == administered_mask).all(
        axis=1
    ).mean() >= 1 - omissions


@pytest.mark.parametrize("name", ["one form", "chain", "balanced blocks"])
@pytest.mark.parametrize(
    "answered",
    [
        missing_patterns.omit_by_person,
        missing_patterns.omit_by_difficulty,
        missing_patterns.omit_not_reached,
        missing_patterns.omit_by_item,
    ],
)
def test_omissions_that_are_correlated_make_no_booklet(name, answered):
    administered_mask = np.repeat(DESIGNS[name], 1000, axis=0)
    answered_mask = administered_mask.copy()
    answered_mask[administered_mask] = answered(
        np.random.default_rng(0), len(administered_mask), administered_mask[0].sum()
    ).ravel()
    design = read_design(answered_mask[answered_mask.any(axis=1)])
    assert sorted(design.item_mask.tolist()) == sorted(DESIGNS[name].tolist())


def test_mislabelled_examinee_does_not_widen_a_booklet():
    with pytest.warns(DataWarning, match="1 examinee.*fit no booklet"):
        result = ctt_by_booklet(DATA, [1, *BOOKLET[1:]])
    assert_frame_equal(result.item, ctt_by_booklet(DATA[1:], BOOKLET[1:]).item)


def test_booklet_with_many_mislabelled_examinees_raises():
    booklet = np.repeat(np.arange(7), 100)
    administered_mask = DESIGNS["balanced blocks"][booklet]
    administered_mask[np.arange(20), np.arange(40, 60)] = True
    with pytest.raises(InputError, match="'0', 20 answered items of other booklets"):
        read_design(administered_mask, booklet)


def test_rare_booklet_is_found_in_a_large_sample():
    administered_mask = np.repeat(DESIGNS["no overlap"], [30_000, 30_000, 5], axis=0)
    assert np.bincount(read_design(administered_mask).booklet).tolist() == [30_000, 30_000, 5]


def test_single_extra_answer_makes_no_booklet():
    administered_mask = np.repeat(DESIGNS["chain"], 100, axis=0)
    administered_mask[0, -1] = True
    with pytest.warns(DataWarning, match="1 examinee.*fit no booklet"):
        assert_array_equal(read_design(administered_mask).item_mask, DESIGNS["chain"])


def test_adaptive_test_has_no_booklets():
    with pytest.raises(InputError, match="no design"):
        read_design(np.random.default_rng(0).random((500, 200)) < 0.1)


def test_each_booklet_is_analysed_as_by_ctt():
    result = ctt_by_booklet(DATA, np.array(["A", "B"])[BOOKLET], cats=CATS)
    separate = ctt(COMPLETE[120:, 4:], cats=CATS[4:])
    columns = ["difficulty", "discrimination_raw", "discrimination_corrected", "alpha_removed"]
    assert_array_equal(result.by_booklet.query("booklet == 'B'")[columns], separate.item[columns])
    assert result.alpha.iloc[1].tolist() == ["B", *separate.alpha.iloc[0]]
    assert_allclose(alpha_interval(result)["lower"][1], alpha_interval(separate)["lower"])
    assert "Pooled over 2 Booklet(s)" in str(result)


def test_items_are_pooled_over_their_booklets():
    result = ctt_by_booklet(DATA, cats=CATS, rounded=False)
    assert_allclose(result.item["difficulty"], np.nanmean(DATA, axis=0) / (np.array(CATS) - 1))
    first, second = result.by_booklet.query("item == 'V5'")["discrimination_corrected"]
    assert result.item["discrimination_corrected"][4] == pytest.approx(0.6 * first + 0.4 * second)
    assert result.item["n_booklet"].tolist() == ITEM_MASK.sum(axis=0).tolist()


def test_omitted_is_wrong_and_not_administered_is_excluded():
    data = DATA.copy()
    data[:6, 0] = np.nan
    first = ctt_by_booklet(data, rounded=False).item.iloc[0]
    assert first[["n_administered", "n_not_administered", "n_omitted"]].tolist() == [120, 80, 6]
    assert first["difficulty"] == pytest.approx(COMPLETE[6:120, 0].sum() / 120)
    assert first["difficulty_answered"] == pytest.approx(COMPLETE[6:120, 0].mean())


def test_code_for_omitted_shows_that_an_item_was_given():
    data = np.nan_to_num(DATA, nan=8)
    data[:120, 0] = 9
    first = ctt_by_booklet(data, missing=8, omitted=9).item.iloc[0]
    assert first[["n_omitted", "difficulty"]].tolist() == [120, 0]


def test_order_of_examinees_has_no_effect():
    data = pd.DataFrame(DATA)
    result, shuffled = ctt_by_booklet(data), ctt_by_booklet(data.sample(frac=1, random_state=0))
    assert_frame_equal(shuffled.item, result.item)
    assert shuffled.booklet.sort_index().tolist() == result.booklet.tolist()


def test_empty_rows_and_items_are_reported():
    data = np.pad(DATA, (0, 1), constant_values=np.nan)
    with pytest.warns(DataWarning) as caught:
        result = ctt_by_booklet(data)
    assert "without any" in str(caught[0].message)
    assert "'V12'" in str(caught[1].message)
    assert pd.isna(result.booklet.iloc[-1])
    assert np.isnan(result.item["difficulty"].iloc[-1])


@pytest.mark.parametrize("booklet", [[1, 2], [None, *BOOKLET[1:]]])
def test_invalid_booklets_raise(booklet):
    with pytest.raises(InputError, match="`booklet`"):
        ctt_by_booklet(DATA, booklet)
