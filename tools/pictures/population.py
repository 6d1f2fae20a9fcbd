"""The plot that docs/population-results.md saves."""

from plotnine import ggplot

import pyirtq
from tools.doc_examples import run_first_example


def make_pictures() -> dict[str, ggplot]:
    with run_first_example("population-results.md") as example:
        plot = pyirtq.plotPopulationCuts(
            example["cuts"], example["table"], **example["layout"], jk2=example["jk2"]
        )
    return {"population-errors": plot}
