import signal
import sys

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import ConvergenceWarning, DataWarning, InputError, ResultWarning, est_irt, est_mg
from pyirtq.calibration import item_estimator
from r_reference.inputs.calibration import replace_cell, select_rows
from tests.calibration.helpers import RATING, get_values, simulate_responses

LSAT6 = np.asarray(pyirtq.load_lsat6())
DATA = simulate_responses(RATING, 400)
IDS = list("abcde")
ANCHOR = {"x": RATING, "data": DATA, "fipc": True}
GROUPS = {"x": [RATING] * 2, "data": [DATA] * 2}


def fit_with_warnings(**arguments):
    with pytest.warns(pyirtq.PyirtqWarning) as caught:
        fit = est_irt(**arguments)
    return fit, "\n".join(str(warning.message) for warning in caught)


def test_a_constant_item_warns_and_does_not_affect_the_others():
    data = np.c_[LSAT6, np.ones(1000)]
    fit, messages = fit_with_warnings(data=data, model="2PLM", item_id=[*IDS, "easy"], se=False)
    assert "same score on item 'easy'" in messages
    assert fit.loglikelihood == pytest.approx(-2466.653, abs=1e-3)


@pytest.mark.parametrize("model", ["GRM", "GPCM"])
def test_codes_that_start_at_1_warn(model):
    _, messages = fit_with_warnings(data=DATA + 1, model=model, cats=RATING["cats"] + 1, MaxE=30)
    assert "score 0 of item 'V1'" in messages
    assert "subtract 1" in messages


def test_a_miskeyed_item_is_named():
    with pytest.warns(ResultWarning, match="Item 'c' has a negative slope"):
        est_irt(data=np.where([0, 0, 1, 0, 0], 1 - LSAT6, LSAT6), model="2PLM", item_id=IDS)


def test_a_reversed_rating_and_a_copied_item_are_named():
    _, messages = fit_with_warnings(x=RATING, data=np.c_[DATA[:, :3], 2 - DATA[:, 3]], MaxE=60)
    assert "item 'V4' diverged" in messages
    _, messages = fit_with_warnings(data=np.c_[LSAT6, LSAT6[:, 2]], model="2PLM", MaxE=200)
    assert "item 'V3', 'V6' diverged" in messages


@pytest.mark.parametrize(("model", "n_items"), [("2PLM", 2), ("3PLM", 3), ("1PLM", 1)])
def test_too_few_items_are_named(model, n_items):
    _, messages = fit_with_warnings(
        data=LSAT6[:, :n_items], model=model, item_id=IDS[:n_items], MaxE=20
    )
    assert "not identified: item 'a'" in messages


def test_reaching_an_iteration_limit_warns():
    with pytest.warns(ConvergenceWarning, match="after 2 cycles"):
        assert "not satisfied" in est_irt(RATING, DATA, MaxE=2).test_1
    _, messages = fit_with_warnings(x=RATING, data=DATA, MaxE=1, control={"iter.max": 1})
    assert "M-step of item 'V1'" in messages


def test_options_that_change_the_scale_warn():
    with pytest.warns(DataWarning, match="need fipc=True"):
        est_irt(RATING, DATA, fix_loc=[1, 2])
    with pytest.warns(DataWarning, match="not 4 and 2"):
        est_irt(RATING, DATA, group_mean=4, group_var=4, use_startval=True, Etol=0.01)


def test_a_fit_can_be_the_anchor_and_keeps_its_scale():
    form = pyirtq.shape_df_fipc(est_irt(RATING, DATA, 1.7), range(1, 5), "new", 3, "GRM")
    with pytest.raises(InputError, match=r"D=1\.7"):
        est_irt(form, DATA[:, [0, 1, 2, 3, 3]], D=1, fipc=True, fix_loc=range(1, 5))


def test_the_first_group_gives_the_values_of_a_fixed_item():
    forms = [RATING, replace_cell(RATING, "par.1", 0, 2.0)]
    with pytest.warns(DataWarning, match="fixed item 'V1' has different values"):
        fit = est_mg(forms, [DATA] * 2, free_group=2, fipc=True, fix_id="V1")
    assert get_values(fit.par_est.group["g2"])[0, 0] == 1.4


def test_a_dropped_item_keeps_its_row():
    data = np.c_[np.full(400, np.nan), DATA[:, 1]]
    with pytest.warns(DataWarning, match="'V1' has no response"):
        fit = pyirtq.est_item(
            select_rows(RATING, 0, 1), data, pd.DataFrame({"theta": DATA[:, 2] - 1.5})
        )
    assert (fit.deleted_item, fit.nitem, fit.data.shape) == (1, 2, (400, 1))
    assert fit.par_est["par.1"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": RATING, "data": DATA - 0.5}, "whole"),
        ({"x": RATING, "data": DATA, "MaxE": 0}, "MaxE"),
        ({"x": RATING, "data": pd.DataFrame(DATA, columns=["V2", "V1", "V3", "V4"])}, "order"),
        (
            {"x": replace_cell(RATING, "par.2", 0, 3.0), "data": DATA, "use_startval": True},
            "'V1'.*order",
        ),
        ({**ANCHOR, "fix_loc": 0}, "from 1"),
        ({**ANCHOR, "fix_loc": [1, 1]}, "fix_loc"),
        ({**ANCHOR, "fix_id": "v1"}, "matches no item id"),
        ({**ANCHOR, "fix_loc": 1, "fipc_method": "oem"}, "'MEM' or 'OEM'"),
        ({**ANCHOR, "fix_loc": 1, "data": DATA * [0, 1, 1, 1]}, "scale is not identified"),
        ({**ANCHOR, "fix_loc": 1, "x": est_irt(RATING, DATA, 1.7).par_est, "D": 1}, "D=1.7"),
    ],
)
def test_est_irt_rejects_invalid_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        est_irt(**arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"group_name": ["a", "a"]}, "group_name"),
        ({"free_group": "g3"}, "the groups are 'g1', 'g2'"),
        ({"free_group": [1, 2]}, "Nothing sets the scale"),
        ({"x": [RATING, RATING.assign(model="GPCM")]}, "different models"),
        ({"x": [RATING, replace_cell(RATING, "id", 1, "V1")]}, "'V1'"),
        ({"fipc": True, "free_group": 2, "fix_loc": [1, 2, 3]}, "3 entries for 2 groups"),
    ],
)
def test_est_mg_rejects_invalid_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        est_mg(**GROUPS | arguments)


def test_free_groups_linked_only_to_each_other_are_refused():
    other = RATING.assign(id=IDS[:4])
    with pytest.raises(InputError, match="free group 'g2', 'g3'"):
        est_mg([RATING, other, other], [DATA] * 3, free_group=[2, 3])


def test_verbose_shows_the_change_on_a_terminal_only(capsys, monkeypatch):
    est_irt(RATING, DATA)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    est_irt(RATING, DATA)
    assert "largest change" in capsys.readouterr().err


def test_ctrl_c_stops_in_the_same_cycle(monkeypatch, request):
    # A test run that was started in the background ignores Ctrl-C.
    original = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, original))
    steps, maximize_items = [], item_estimator.maximize_items

    def interrupt_m_step(*arguments):
        steps.append(arguments)
        signal.raise_signal(signal.SIGINT)
        return maximize_items(*arguments)

    monkeypatch.setattr(item_estimator, "maximize_items", interrupt_m_step)
    with pytest.raises(KeyboardInterrupt):
        est_irt(RATING, DATA)
    assert len(steps) == 1


def test_a_partial_credit_model_never_frees_the_slopes_of_its_binary_items():
    with pytest.raises(pyirtq.InputError, match="fix_a_1pl=True"):
        pyirtq.est_irt(data=pyirtq.load_lsat6(), model="GPCM", cats=2, fix_a_gpcm=True)
