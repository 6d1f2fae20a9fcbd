"""Numbers that the authors' own builds printed on the packages' reference pages.

The goldens come from patched local builds. These values, from hwangq.github.io/irtQ/reference and
sachseka.github.io/eatPrep/reference, do not. Each is compared at the precision that was printed.
"""

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq.parity.tolerances import TOLERANCES


def assert_printed(actual, expected, decimals):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=0.5 * 10.0**-decimals)


def test_drm_page():
    actual = pyirtq.drm([-0.1, 0, 1.5], a=[1, 2], b=[0, 1], g=[0.2, 0.1])
    assert_printed(actual, [[0.5800167, 0.1897754], [0.6, 0.2072826], [0.8540596, 0.7579527]], 7)


@pytest.mark.parametrize(
    ("model", "a", "d", "expected"),
    [
        ("GPCM", 1.4, [-0.2, 0, 0.5], [0.32900822, 0.3290082, 0.2486591, 0.09332451]),
        (
            "GRM",
            1.2,
            [-0.4, -0.2, 0.4, 1.5],
            [0.4402864, 0.05971365, 0.172607, 0.2123263, 0.1150667],
        ),
    ],
)
def test_prm_page(model, a, d, expected):
    assert_printed(pyirtq.prm([-0.2], a=a, d=d, pr_model=model), [expected], 7)


@pytest.mark.parametrize(("probability", "expected"), [(0.2, -1.186256), (0.8, 1.586266)])
def test_bisection_page(probability, expected):
    result = pyirtq.bisection(
        lambda theta: probability - pyirtq.drm(theta, a=1, b=0.2), lb=-10, ub=10
    )
    assert_printed(result.root, expected, 6)


def test_lwrc_page():
    actual = pyirtq.lwrc(prob=[[0.74, 0.26], [0.73, 0.27], [0.82, 0.18]], cats=[2, 2, 2])
    assert_printed(actual, [0.442964, 0.416708, 0.127692, 0.012636], 6)


def test_est_irt_page_with_a_common_slope():
    fit = pyirtq.est_irt(data=pyirtq.load_lsat6(), model="1PLM", cats=2, verbose=False)
    assert fit.niter == 22
    assert_printed([-2 * fit.loglikelihood, fit.aic, fit.bic], [4933.875, 4945.875, 4975.322], 3)
    assert_printed(fit.estimates["se.2"], [0.32, 0.14, 0.10, 0.17, 0.25], 2)
    # R's M-steps end within about 1e-6 of their optimum.
    assert_printed(fit.par_est["par.1"], 0.7551678, 5)
    assert_printed(fit.par_est["par.2"][:3], [-3.6151311, -1.3223732, -0.3176192], 5)


def test_est_irt_page_with_a_guessing_prior():
    with pyirtq.config_context(r_defaults=True):
        fit = pyirtq.est_irt(
            data=pyirtq.load_lsat6(), model="3PLM", cats=2, use_gprior=True, verbose=False
        )
    assert fit.niter == 66
    assert_printed(-2 * fit.loglikelihood, 4933.643, 3)
    assert_printed(fit.estimates["par.2"], [-2.96, -0.73, 0.25, -1.24, -2.51], 2)
    assert_printed(fit.estimates["se.1"], [0.28, 0.26, 0.51, 0.23, 0.23], 2)


def test_ctt_page():
    pyirtq.set_seed(1)
    result = pyirtq.ctt(pyirtq.rbinom(2400, 1, 0.6).reshape(300, 8, order="F"))
    assert_printed(result.alpha[["alpha", "sem", "mean_difficulty"]], [[0.081, 1.372, 0.613]], 3)
    expected = [0.007, 0.001, 0.066, 0.027, 0.054, 0.044, -0.002, 0.028]
    assert_printed(result.item["discrimination_corrected"], expected, 3)
    assert result.freq["freq"].tolist() == [4, 11, 34, 61, 87, 64, 32, 7]


def test_ctt_distr_page():
    pyirtq.set_seed(1)
    scores = pyirtq.sample([0, 1, 2], 24, replace=True).reshape(8, 3, order="F")
    expected = [0.613, -0.493, -0.172, -0.098, -0.488, 0.655, 0.107, 0.309, -0.433]
    assert_printed(pyirtq.ctt_distr(scores).distr["pb_corrected"], expected, 3)


def test_ordinal_cuts_page():
    pyirtq.set_seed(4721)
    raters, items = np.divmod(np.arange(600), 60)
    difficulties = np.linspace(-3.5, 3.5, 60)[items]
    effects = pyirtq.rnorm(10, sd=0.7)[raters] + pyirtq.rnorm(60, sd=0.65)[items]
    levels = np.digitize(1.1 * difficulties + effects + pyirtq.rlogis(600), [-1.5, -0.5, 0.5, 1.5])
    result = pyirtq.computeCutsIDMOrdinal(
        pd.DataFrame({"item": items, "rater": raters, "est": difficulties, "rating": levels + 1}),
        item_id_col="item",
        rater_id_col="rater",
        rating_col="rating",
        rating_levels=range(1, 6),
    )
    # The page reports a gradient of 0.001 at R's solution, so its last digit is not exact.
    expected = [[-1.351, -0.418, 0.487, 1.554]]
    np.testing.assert_allclose(result.cuts_summary, expected, rtol=0, atol=TOLERANCES["iteration"])
    assert_printed(result.variance_components["variance"], [0.844, 0.748], 3)
