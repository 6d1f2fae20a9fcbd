import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from pyirtq import InputError, computeCutsIDM, meanAgree, meanKappa

RANKS = np.random.default_rng(1).integers(3, size=(80, 1)) + np.random.default_rng(2).integers(
    2, size=(80, 2)
)
LEVELS = ["low", "basic", "pass", "merit"]


@pytest.mark.parametrize(
    ("weight", "statsmodels_weight"), [("equal", "linear"), ("squared", "quadratic")]
)
@pytest.mark.parametrize("categories", [[8, 9, 10, 11], [-2, -1, 0, 1], LEVELS])
def test_weights_follow_the_order_of_the_categories(categories, weight, statsmodels_weight):
    ratings = pd.DataFrame(
        {rater: pd.Categorical.from_codes(RANKS[:, rater], categories) for rater in (0, 1)}
    )
    expected = cohens_kappa(pd.crosstab(*RANKS.T).to_numpy(), wt=statsmodels_weight).kappa
    assert meanKappa(ratings, weight=weight).meankappa == pytest.approx(expected)


def test_ratio_weights_accept_a_rating_of_zero():
    # The weights are 0 between 0 and 1, so chance agreement is 1/2 and agreement is 3/4.
    result = meanKappa([[0, 0], [0, 0], [1, 1], [0, 1]], "BrennanPrediger", "ratio")
    assert result.meankappa == 0.5


@pytest.mark.parametrize("function", [meanAgree, meanKappa])
def test_raters_without_common_ratings_raise_input_error(function):
    with pytest.raises(InputError, match="no row with ratings in two columns"):
        function([[1, None], [None, 2]])


def test_pairwise_kappas_equal_those_of_the_moving_average_method():
    rng = np.random.default_rng(1)
    ratings = pd.DataFrame(rng.choice([1, 2, 3, np.nan], (40, 4))).add_prefix("Rater")
    expected = computeCutsIDM(ratings.assign(est=range(40)), 1.5).kappa_pairwise
    pd.testing.assert_frame_equal(meanKappa(ratings).agree_pairwise, expected)
