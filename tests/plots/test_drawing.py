"""The optimised geoms and facets render the same images as plotnine's."""

import io

import matplotlib
import numpy as np
import pandas as pd
import plotnine as p9
import pytest
from matplotlib.image import imread

from pyirtq.plots._plotnine.base import Plot
from pyirtq.plots._plotnine.panel_geoms import (
    geom_panel_areas,
    geom_panel_dots,
    geom_panel_hlines,
    geom_panel_paths,
    geom_panel_vlines,
)
from pyirtq.plots._plotnine.panels import facet_panel_grid, facet_panels

ROWS = pd.DataFrame(
    {
        "x": np.arange(18) // 2 % 3 + np.arange(18) / 20,
        "y": np.random.default_rng(1).normal(size=18),
        "kind": ["a", "b"] * 9,
        "panel": np.arange(18) // 6,
    }
)
PLOTNINE_CLASSES = (
    p9.ggplot,
    p9.facet_wrap,
    p9.geom_path,
    p9.geom_point,
    p9.geom_vline,
    p9.geom_hline,
)
PYIRTQ_CLASSES = (
    Plot,
    facet_panels,
    geom_panel_paths,
    geom_panel_dots,
    geom_panel_vlines,
    geom_panel_hlines,
)


def make_plot(classes, additions):
    plot, facets, paths, dots, vlines, hlines = classes
    drawing = plot(ROWS, p9.aes("x", "y", color="kind"))
    drawing += [
        paths(p9.aes(linetype="kind"), size=1),
        dots(alpha=0.4, size=3),
        vlines(p9.aes(xintercept="x", color="kind"), ROWS[::4], alpha=0.8),
        hlines(yintercept=0.5, linetype="dashed"),
        facets("panel", ncol=2),
        *additions,
    ]
    return drawing


def render_pixels(drawing):
    drawing.save(png := io.BytesIO(), "png", width=4, height=3, dpi=60, verbose=False)
    return imread(io.BytesIO(png.getvalue()))


@pytest.mark.parametrize(
    "additions",
    [
        [p9.labs(title="Title"), p9.annotate("point", x=np.inf, y=-np.inf, size=9)],
        [p9.coord_flip(), p9.scale_color_manual(["crayon:plum", "#00000060"])],
        [p9.theme_bw(), p9.theme(panel_ontop=True, panel_background=p9.element_blank())],
        [p9.scale_x_reverse(), p9.theme(panel_grid_major_x=p9.element_blank())],
    ],
)
def test_image_matches_plotnine(additions):
    # plotnine rounds an opacity to 1/255.
    np.testing.assert_allclose(
        *(
            render_pixels(make_plot(classes, additions))
            for classes in (PYIRTQ_CLASSES, PLOTNINE_CLASSES)
        ),
        atol=0.01,
    )


def test_facet_grid_matches_plotnine():
    actual, expected = (
        render_pixels(make_plot(PYIRTQ_CLASSES, [grid("kind", "panel", scales="free_y")]))
        for grid in (facet_panel_grid, p9.facet_grid)
    )
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.filterwarnings("ignore::plotnine.exceptions.PlotnineWarning")
@pytest.mark.parametrize("addition", [p9.xlim(0.5, 2.5), p9.coord_flip()])
def test_areas_match_plotnine(addition):
    rows, mapping = ROWS.sort_values("x"), p9.aes("x", ymin=-3, ymax="y", fill="kind")
    actual, expected = (
        render_pixels(
            Plot(rows, mapping) + geom(alpha=0.3, color="red", outline_type="upper") + addition
        )
        for geom in (geom_panel_areas, p9.geom_ribbon)
    )
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_png_layout_is_independent_of_matplotlib_settings(tmp_path):

    plot = Plot(ROWS, p9.aes("x", "y")) + p9.geom_point()
    p9.ggsave(plot, tmp_path / "plain.png", dpi=40, verbose=False)
    with matplotlib.rc_context({"figure.autolayout": True}):
        plot.save(tmp_path / "ours.png", dpi=40, verbose=False)
    assert (imread(tmp_path / "ours.png") == imread(tmp_path / "plain.png")).all()
