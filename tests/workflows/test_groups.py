import numpy as np
import pandas as pd
import pytest

import pyirtq


def compute_dif(shifts):
    """Return the DIF of 20 items, whose first ones are harder for the code 2 by `shifts`."""
    rng = np.random.default_rng(1)
    codes = np.repeat([1, 2], [2100, 2000])
    logits = rng.normal(size=(len(codes), 1)) - np.linspace(-1, 1, 20)
    logits[codes == 2, : len(shifts)] -= shifts
    table = pd.DataFrame(1 * (rng.logistic(size=logits.shape) < logits)).add_prefix("q")
    exam = pyirtq.read_exam(table.assign(country=codes), group="country")
    return pyirtq.analyze_exam(exam, model="none", focal=2).dif


def test_numeric_group_codes_are_named_with_their_column():
    [(name, result)] = compute_dif([]).items()
    assert (name, result.focal, result.reference) == ("country 2", "country 2", "country 1")


def test_items_with_dif_do_not_bias_the_others():
    [result] = compute_dif([1.1] * 6).values()
    assert result.dif_stat["ets_class"].tolist() == ["C"] * 6 + ["A"] * 14


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
def test_pervasive_dif_is_matched_on_all_items():
    [result] = compute_dif([1.0, -1.0] * 6).values()
    assert result.excluded_items == []


@pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")
def test_declared_categories_apply_to_the_dif_analysis():
    table = (pyirtq.load_lsat6() + 1).assign(sex=np.resize(["f", "m"], 1000))
    analysis = pyirtq.analyze_exam(pyirtq.read_exam(table, group="sex"), model="none", cats=3)
    assert len(analysis.dif) == 1
