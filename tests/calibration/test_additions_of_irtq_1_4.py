import numpy as np
import pytest

import pyirtq

SCORES = pyirtq.load_lsat6().to_numpy()
ITEMS = pyirtq.shape_df(cats=[2] * 5, model="1PLM", default_par=True)
IDS = list("abcde")


def calibrate(function, item_id, **options):
    if function == "est_item":
        return pyirtq.est_item(ITEMS, SCORES, SCORES.sum(axis=1) - 4.0, item_id=item_id)
    options |= {"Quadrature": [21, 4], "verbose": False}
    if function == "est_irt":
        return pyirtq.est_irt(ITEMS, SCORES, item_id=item_id, **options)
    return pyirtq.est_mg(
        [ITEMS] * 2,
        np.split(SCORES[np.argsort(np.arange(1000) % 2)], 2),
        item_id=[item_id] * 2,
        free_group=2,
        **options,
    )


@pytest.mark.parametrize("function", ["est_irt", "est_mg", "est_item"])
def test_item_id_replaces_the_ids_of_x(function):
    fit = calibrate(function, IDS)
    assert list((fit.par_est.overall if function == "est_mg" else fit.par_est)["id"]) == IDS
    assert pyirtq.getirt(fit, "call").startswith(function)
    with pytest.raises(pyirtq.InputError, match="item_id"):
        calibrate(function, IDS[:4])


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
@pytest.mark.parametrize(
    ("function", "is_histogram", "expected"),
    [
        ("est_irt", False, [6, 0, 0]),
        ("est_irt", True, [6, 0, 21 - 3]),
        ("est_mg", False, [6, 2, 0]),
        ("est_mg", True, [6, 0, (21 - 3) + (21 - 1)]),
    ],
)
def test_npar_detail_splits_the_parameter_count(function, is_histogram, expected):
    fit = calibrate(function, IDS, EmpHist=is_histogram, MaxE=5)
    assert list(fit)[-1] == "npar.detail"
    counts = pyirtq.getirt(fit, "npar.detail")
    assert counts.to_dict() == dict(zip(["item", "dist", "weight"], expected, strict=True))
    assert counts.sum() == fit.npar_est
    assert f"(empirical histogram): {expected[2]}\n" in str(fit.summary())
