import numpy as np
import pandas as pd
import pytest

from pyirtq import DataWarning, InputError, compute_item_locations, est_irt, est_mg, load_lsat6

ITEMS = pd.DataFrame(
    [
        ["mc", 2, "3PLM", 2.0, 0.0, 0.25],
        ["graded", 3, "GRM", 1.0, -1.0, 1.0],
        ["credit", 3, "GPCM", 1.0, 0.0, 0.0],
    ],
    columns=["id", "cats", "model", "par.1", "par.2", "par.3"],
)


def test_booklet_matches_hand_calculation():
    # With u = exp(θ), the partial credit item has P(≥ 1) = 1/2 where u + u² = 1.
    golden_log = np.log((5**0.5 + 1) / 2)
    booklet = compute_item_locations(ITEMS)
    assert booklet["page"].tolist() == [1, 2, 3, 4, 5]
    assert booklet["item"].tolist() == ["graded", "credit", "mc", "credit", "graded"]
    assert booklet["score"].tolist() == [1, 1, 1, 2, 2]
    np.testing.assert_allclose(booklet["location"], [-1, -golden_log, 0, golden_log, 1])


@pytest.mark.parametrize(("correct_guessing", "odds"), [(True, 3), (False, 2)])
def test_guessing_and_scaling_constant(correct_guessing, odds):
    booklet = compute_item_locations(ITEMS[:1], 0.75, correct_guessing=correct_guessing, D=1.7)
    assert booklet["location"].item() == pytest.approx(np.log(odds) / 3.4)


def test_fits_supply_their_items_and_scaling_constant():
    data = load_lsat6()
    single = est_irt(data=data, D=1.702, model="2PLM", cats=2, verbose=False)
    groups = est_mg(
        data=[data[::2], data[1::2]],
        D=1.702,
        verbose=False,
        model=["2PLM"] * 2,
        cats=[2, 2],
        item_id=[list(data)] * 2,
    )
    for fit, table in [(single, single.par_est), (groups, groups.par_est["overall"])]:
        expected = np.sort(table["par.2"] + np.log(3) / (1.702 * table["par.1"]))
        np.testing.assert_allclose(compute_item_locations(fit, 0.75)["location"], expected)


def test_unattainable_probability_names_the_item():
    with pytest.raises(InputError, match="item 'mc' never has"):
        compute_item_locations(ITEMS, 0.2, correct_guessing=False)


def test_negative_slope_warns():
    with pytest.warns(DataWarning, match="'mc' has a negative slope"):
        compute_item_locations(ITEMS.assign(**{"par.1": [-1, 1, 1]}))


@pytest.mark.r("TAM")
def test_partial_credit_locations_agree_with_tam(r):
    reference = r.call(
        """function() {
          fit <- TAM::tam.mml(get(data(data.gpcm, package = "TAM")), verbose = FALSE)
          list(steps = fit$xsi$xsi, thresholds = c(t(TAM::tam.threshold(fit, prob.lvl = 0.67))))
        }"""
    )
    steps = np.reshape(reference["steps"], (3, 3))
    x = pd.DataFrame([[f"Q{i}", 4, "GPCM", 1, *row] for i, row in enumerate(steps)])
    booklet = compute_item_locations(x, 0.67).sort_values(["item", "score"])
    # TAM bisects to a width of about 2e-4.
    np.testing.assert_allclose(booklet["location"], reference["thresholds"], atol=2e-4)
