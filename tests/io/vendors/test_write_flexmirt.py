import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import DataWarning, InputError, bring_flexmirt, write_flexmirt
from pyirtq.irt.item_table import make_item_table
from tests.io.helpers import SAMPLES


def make_item(model, cats, *values):
    return make_item_table(["q"], [cats], [model], np.array([values], dtype=float))


@given(
    model=st.sampled_from(["GRM", "GPCM"]),
    slope=st.floats(0.1, 4),
    steps=st.lists(st.floats(-4, 4), min_size=1, max_size=25),
)
def test_polytomous_items_of_any_length_read_back_equal(tmp_path_factory, model, slope, steps):
    file = tmp_path_factory.getbasetemp() / "items-prm.txt"
    steps = sorted(steps) if model == "GRM" else steps
    write_flexmirt(make_item(model, len(steps) + 1, slope, *steps), file, rePar=False)
    restored = bring_flexmirt(file)["Group1"]
    assert len(file.read_text().splitlines()) == 2
    assert restored.model.tolist() == [model if len(steps) > 1 else "2PLM"]
    np.testing.assert_allclose(restored.par.iloc[0], [slope, *steps], atol=1e-12)


@pytest.mark.parametrize("guessing", [0, 0.2, np.nan])
def test_guessing_reads_back(tmp_path, guessing):
    write_flexmirt(make_item("drm", 2, 1.3, -0.7, guessing), tmp_path / "f", rePar=False)
    actual = bring_flexmirt(tmp_path / "f")["Group1"].par.iloc[0]
    np.testing.assert_allclose(actual, [1.3, -0.7, np.nan_to_num(guessing)], atol=1e-15)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("convert", [True, False])
def test_default_write_round_trips_a_read_file(tmp_path, convert):
    source, copy = SAMPLES / "mixed-prm.txt", tmp_path / "copy-prm.txt"
    groups = bring_flexmirt(source, rePar=convert, rePar_gpc=convert)
    tables = {name: group.full_df for name, group in groups.items()}
    write_flexmirt(tables, copy, [(0, 1), (0.2, 1.3)], mgroup=True, group_name=["Nord", "Süd"])
    for before, after in zip(*(bring_flexmirt(f).values() for f in (source, copy)), strict=True):
        pd.testing.assert_frame_equal(after.full_df, before.full_df, rtol=1e-13)
        assert (after.mean, after.cov.iat[0, 0]) == (before.mean, before.cov.iat[0, 0])


def test_table_of_unstated_form_is_written_unchanged_with_a_warning(tmp_path):
    with pytest.warns(DataWarning, match="rePar=False"):
        write_flexmirt(make_item("2PLM", 2, 2, 0.5), tmp_path / "f")
    assert (tmp_path / "f").read_text().startswith("1\tq\t1\t1\t2\t2\t0.5\t2.0\n")


def test_another_metric_gives_a_warning(tmp_path):
    items = make_item("2PLM", 2, 2, 0.5)
    items.attrs["D"] = 1.702
    with pytest.warns(DataWarning, match=r"multiply par.1 by 1.702"):
        write_flexmirt(items, tmp_path / "f", rePar=False)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"file": None}, "`file`"),
        ({"x": make_item("GPCM", 3, 1, -1, 1), "rePar": True}, "pass rePar=False"),
        ({"x": make_item("GRM", 3, 1, 1, -1)}, "out of order"),
        ({"x": make_item("4PL", 2, 1, 0)}, "unknown model"),
        ({"x": make_item("2PLM", 2, 1, np.nan)}, "missing"),
        ({"x": make_item("2PLM", 2, 1, 0).assign(id="a\tb")}, "tabs"),
        ({"x": [make_item("2PLM", 2, 1, 0)]}, "mgroup=True"),
        ({"mgroup": True}, "list or dict"),
        ({"norm_pop": (0, 0)}, "variance"),
        ({"norm_pop": [(0, 1), (0, 1)]}, "4 values"),
        ({"group_name": ["a", "b"]}, "group_name"),
    ],
)
def test_invalid_call_preserves_the_file(tmp_path, change, message):
    file = tmp_path / "f"
    file.write_text("before")
    with pytest.raises(InputError, match=message):
        write_flexmirt(**{"x": make_item("2PLM", 2, 1, 0), "file": file, "rePar": False} | change)
    assert file.read_text() == "before"
