"""The picture of the page on DIF and drift."""

from plotnine import ggplot

import pyirtq
from r_reference.inputs.dif import simulate_study


def make_pictures() -> dict[str, ggplot]:
    pyirtq.set_seed(3)
    sample = simulate_study(1200, [2] * 16, shifted=(3, 11), shift=0.5)
    result = pyirtq.rdif(sample.x, sample.data, sample.score, sample.group, 1, alpha=0.01)
    return {"dif-tests": result.plot("rdifr")}
