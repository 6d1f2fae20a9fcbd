"""Jobs that draw. A plot is only drawn when it is saved, so both sides write a PNG of one size."""

import io
from collections.abc import Callable
from dataclasses import replace

from plotnine import ggplot

from tools.benchmarks.jobs import Job, RPeer

WIDTH, HEIGHT, DPI = 10, 8, 100


def render_png(job: Job, plot: Callable[..., ggplot], package: str = "", drawing: str = "") -> Job:
    """Return `job` changed to pass its arguments to `plot` and render the result.

    `drawing` is the R code of `package` that draws the same, with the arguments in `...`.
    """

    def save_plot(**arguments: object) -> None:
        size = {"width": WIDTH, "height": HEIGHT, "dpi": DPI}
        plot(**arguments).save(io.BytesIO(), "png", verbose=False, **size)

    r_code = f"""function(...) {{
      grDevices::png(tempfile(fileext = ".png"), {WIDTH}, {HEIGHT}, units = "in", res = {DPI})
      on.exit(grDevices::dev.off())
      {drawing}
    }}"""
    original = RPeer(package, r_code) if package else False
    return replace(job, variant=f"{job.variant} to PNG", peers={}, original=original, run=save_plot)
