"""R's mirt is an independent implementation; at tight convergence both reach one maximum."""

import numpy as np
import pytest

from pyirtq import est_irt
from tests.calibration.helpers import get_values

pytestmark = pytest.mark.r("mirt")

DATA = {
    "SAT12": """mirt::key2binary(mirt::SAT12, c(
      1, 4, 5, 2, 3, 1, 2, 1, 3, 1, 2, 4, 2, 1, 5, 3,
      4, 4, 1, 4, 3, 3, 4, 1, 3, 5, 1, 3, 1, 5, 4, 5))""",
    "Science": "as.matrix(mirt::Science) - 1",
}
FIT = """function(data, itemtype) {
  fit <- mirt::mirt(as.data.frame(data), 1, itemtype, quadpts = 49, TOL = 1e-8, verbose = FALSE,
    technical = list(NCYCLES = 5000))
  list(mirt::extract.mirt(fit, "logLik"),
    unname(mirt::coef(fit, IRTpars = TRUE, simplify = TRUE)$items))
}"""


@pytest.mark.filterwarnings("ignore::pyirtq.ResultWarning")
@pytest.mark.parametrize(
    ("name", "model", "cats", "itemtype"),
    [("SAT12", "2PLM", 2, "2PL"), ("Science", "GRM", 4, "graded"), ("Science", "GPCM", 4, "gpcm")],
)
def test_estimates_are_those_of_mirt(r, name, model, cats, itemtype):
    data = np.asarray(r.call(f"function() unname({DATA[name]})"), dtype=float)
    log_likelihood, parameters = r.call(FIT, data, itemtype)
    fit = est_irt(data=data, model=model, cats=cats, Etol=1e-8, MaxE=5000, se=False)
    assert fit.loglikelihood == pytest.approx(log_likelihood, abs=1e-5)
    np.testing.assert_allclose(get_values(fit.par_est)[:, :cats], parameters[:, :cats], 1e-3, 1e-4)
