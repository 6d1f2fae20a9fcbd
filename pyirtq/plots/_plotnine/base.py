"""The base class of all plots: a `ggplot` that renders the same image faster."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from plotnine import coord_cartesian, ggplot

_NO_LAYOUT_ENGINE = {"figure.autolayout": False, "figure.constrained_layout.use": False}


class coord_plain(coord_cartesian):
    """`coord_cartesian` that skips the replacement of infinite values if there are none."""

    def transform(self, data: pd.DataFrame, panel_params: Any, munch: bool = False) -> pd.DataFrame:
        positions = (data[name] for name in data.columns.tolist() if name.startswith(("x", "y")))
        if all(map(_is_finite, positions)):
            return data
        return super().transform(data, panel_params, munch)


class Plot(ggplot):
    """A plotnine plot, to which layers, scales, labels and themes can be added."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.coordinates = coord_plain()

    def save(self, *args: Any, **options: Any) -> None:
        """Write the plot to a file. The arguments are those of `plotnine.ggplot.save`."""
        view = self.save_helper(*args, **options)
        figure, settings = view.figure, view.kwargs
        with matplotlib.rc_context(self.theme.rcParams | _NO_LAYOUT_ENGINE):
            # matplotlib draws a figure twice if it has a layout engine. Formats other than PNG
            # need that first pass, because their renderers measure text differently.
            if _is_png(settings) and (engine := figure.get_layout_engine()):
                engine.execute(figure)
                figure.set_layout_engine(None)
            figure.savefig(**settings)


def _is_finite(column: pd.Series[Any]) -> bool:
    values = column.to_numpy()
    return values.dtype.kind in "if" and bool(np.isfinite(values).all())


def _is_png(settings: dict[str, Any]) -> bool:
    target = settings["fname"]
    suffix = Path(target).suffix[1:] if isinstance(target, str | Path) else None
    return (settings["format"] or suffix) == "png"
