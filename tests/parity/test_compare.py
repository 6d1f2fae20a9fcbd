import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyirtq
from pyirtq import InputError, RUnavailableError, compare, compare_with_r, write_rds
from pyirtq.parity.calls import Either
from pyirtq.rbridge import session
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.values import make_named_list

LSAT6 = pyirtq.load_lsat6()
ITEMS = pyirtq.shape_df({"a": [1, 2, 2], "b": [-1, 0, 1], "g": [0.2] * 3}, cats=2, model="3PLM")


@pytest.fixture(scope="module")
def fit():
    return pyirtq.est_irt(data=LSAT6, model="2PLM")


@pytest.fixture
def save_rds(tmp_path):
    def save(value, **changes):
        if changes:
            components = to_r(value).get_components() | {
                key: to_r(replacement) for key, replacement in changes.items()
            }
            value = make_named_list(components, value.r_class)
        write_rds(value, tmp_path / "saved.rds")
        return tmp_path / "saved.rds"

    return save


def test_identical_result_agrees_and_reports_provenance(fit, save_rds):
    comparison = compare(fit, save_rds(fit), cuts=[0])
    assert comparison.agrees
    assert comparison.level_changes.empty
    assert {"pyirtq", "R"} <= comparison.versions.keys()
    assert comparison.hashes["saved.rds"] in str(comparison)


def test_one_changed_number_is_found_and_no_fault_is_cited(fit, save_rds):
    changed = fit.par_est.copy()
    changed.loc[2, "par.1"] += 0.01
    comparison = compare(fit, save_rds(fit, **{"par.est": changed}))
    (row,) = comparison.table[comparison.table["verdict"] != "agrees"].itertuples()
    assert not comparison.agrees
    assert (row.component, row.verdict, row.where[:3]) == ("par.est$par.1", "DIFFERS", "[3]")
    assert row.largest_difference == pytest.approx(0.01)
    assert comparison.citations.empty


@pytest.mark.filterwarnings("ignore::pyirtq.ConvergenceWarning")
def test_early_stop_is_cited_only_if_maxpar_diff_is_zero(fit, save_rds):
    early = pyirtq.est_irt(data=LSAT6, model="2PLM", MaxE=2)
    assert compare(fit, save_rds(early, MaxE=500)).citations.empty
    comparison = compare(fit, save_rds(early, MaxE=500, **{"maxpar.diff": 0.0}), cuts=[-1])
    assert len(comparison.citations) == 1
    assert not comparison.agrees
    assert "DIFFERS" not in set(comparison.table["verdict"])
    assert len(comparison.level_changes) > 0


@pytest.mark.filterwarnings("ignore::pyirtq.ConvergenceWarning")
@pytest.mark.parametrize(
    "changes", [{"D": 1.702}, {"data": LSAT6[::2]}, {"data": LSAT6[::-1]}, {"model": "1PLM"}]
)
def test_no_fault_is_cited_for_the_saved_result_of_another_call(fit, save_rds, changes):
    early = pyirtq.est_irt(**{"data": LSAT6, "model": "2PLM", "MaxE": 2} | changes)
    comparison = compare(fit, save_rds(early, MaxE=500, **{"maxpar.diff": 0.0}))
    assert comparison.citations.empty
    assert "different data or with different settings" in comparison.verdict


def test_the_same_scores_for_other_examinees_do_not_agree(save_rds):
    result = pd.DataFrame({"est.theta": [0.5, 1.0]}, index=["a", "b"])
    assert not compare(result, save_rds(result.set_axis(["b", "a"]))).agrees
    assert compare(result, save_rds(result.reset_index(drop=True))).agrees


def test_scores_within_tolerance_on_two_sides_of_a_cut_do_not_agree(save_rds):
    result = pd.DataFrame({"est.theta": [0.5, 1.0, np.nan], "se.theta": 1.0}, index=["a", "b", "c"])
    file = save_rds(result.assign(**{"est.theta": [0.5 - 1e-6, 1.0, np.nan]}))
    assert compare(result, file).agrees
    comparison = compare(result, file, cuts=[0, 0.5])
    assert not comparison.agrees
    assert comparison.level_changes[["examinee", "level", "level_r"]].to_numpy().tolist() == [
        ["a", 3, 2]
    ]


def test_cuts_saved_without_their_models_agree(save_rds):
    cuts = pyirtq.computeCutsIDMMAPT(pyirtq.load_rating_panel())
    assert compare(cuts, save_rds(cuts)).agrees


@pytest.mark.parametrize("is_restored", [False, True])
def test_default_is_cited_for_a_result_without_an_r_class(save_rds, is_restored):
    arguments = {"cutscore": 0, "theta": [-5, -1, 0.5, 5], "se": [99.9999, 0.4, 0.4, 99.9999]}
    result = pyirtq.cac_rud(**arguments)
    if is_restored:
        result = pyirtq.read_r(save_rds(result))
    with pyirtq.config_context(r_defaults=True):
        file = save_rds(pyirtq.cac_rud(**arguments))
    assert list(compare(result, file).citations["id"]) == ["cac_rud-censored-estimates"]


def test_result_without_an_r_class_gets_the_tolerance_of_its_function(save_rds):
    result = pyirtq.covirt(ITEMS)
    assert set(compare(result, save_rds(result)).table["tolerance"]) == {1e-5}


def test_another_kind_of_result_does_not_agree(fit, save_rds):
    assert not compare(pyirtq.ctt(LSAT6), save_rds(fit)).agrees


def test_cuts_need_scores(save_rds):
    analysis = pyirtq.ctt(LSAT6)
    with pytest.raises(InputError, match="applies to scores"):
        compare(analysis, save_rds(analysis), cuts=[1])


def test_html_reports_zero_level_changes(save_rds, tmp_path):
    result = pd.DataFrame({"est.theta": [0.2, 1.0], "se.theta": 1.0})
    compare(result, save_rds(result), cuts=[0.5]).to_html(tmp_path / "page.html")
    assert "0 of 2 examinees change level" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_html_escapes_user_text(save_rds, tmp_path):
    result = pd.DataFrame({"<script>": ["<b>"]})
    compare(result, save_rds(result.replace("<b>", "<i>"))).to_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert not re.search("<(script|b|i)>", page)
    assert "&lt;script&gt;" in page
    assert "Signature" in page


@pytest.mark.parametrize(("function", "cause"), [("link", "not a ported"), ("drm", "do not match")])
def test_invalid_call_raises_input_error(function, cause):
    with pytest.raises(InputError, match=cause):
        compare_with_r(function, slope=1)


def test_missing_r_error_has_installation_advice(monkeypatch):
    monkeypatch.setattr("pyirtq.parity.compare.get_shared_session", session.RSession)
    monkeypatch.setenv("R_HOME", "no such directory")
    with pytest.raises(RUnavailableError, match="Install R"):
        compare_with_r("ctt", LSAT6)


@pytest.mark.r
def test_random_functions_use_the_same_seed():
    assert compare_with_r("sample", 50, size=20).agrees


@pytest.mark.r
def test_comparison_preserves_the_random_stream():
    pyirtq.set_seed(7)
    expected = pyirtq.runif(3)
    pyirtq.set_seed(7)
    compare_with_r("rnorm", 3)
    np.testing.assert_array_equal(pyirtq.runif(3), expected)


def skip_without_function(session, name):
    if session.get_version_if_lacking("irtQ", name):
        pytest.skip(f"the installed irtQ lacks {name}")


@pytest.mark.r("irtQ")
class TestWithIrtq:
    def test_a_calibration_agrees_unless_irtq_stops_early(self):
        comparison = compare_with_r(
            "est_irt", data=LSAT6, model="2PLM", cats=2, **{"item.id": list("abcde")}
        )
        assert list(comparison.citations["id"]) == (
            [] if comparison.agrees else ["em-stopped-early"]
        )
        assert "DIFFERS" not in set(comparison.table["verdict"])
        assert {"irtQ", "R"} <= comparison.versions.keys()
        assert "data" in comparison.hashes

    def test_endless_call_raises_timeout_error(self):
        endless_function = Either(abs, "function(x) repeat {}")
        with pytest.raises(TimeoutError, match=r"within 0\.3 seconds.*`time_limit`"):
            compare_with_r("bisection", endless_function, lb=0, ub=1, time_limit=0.3)
        assert compare_with_r("rnorm", 3, time_limit=60).agrees

    def test_scaling_constant_of_the_item_table_is_passed_to_r(self):
        comparison = compare_with_r("info", ITEMS.assign(D=1.702), theta=[0, 1])
        assert comparison.agrees
        assert "D = 1.702" in comparison.subject

    def test_a_fit_can_be_an_argument(self, fit):
        assert compare_with_r(pyirtq.est_score, fit, method="EAP", cuts=[-1, 0]).agrees

    @pytest.mark.parametrize("data", [[[1, 1, 0], [1, None, 0]], {"a": [1], "b": [1], "c": [0]}])
    def test_lists_of_rows_and_dicts_of_columns_reach_r_as_tables(self, data):
        weights = {"theta": [-1, 0, 1], "weight": [0.25, 0.5, 0.25]}
        assert compare_with_r("est_score", ITEMS, data, method="EAP", weights=weights).agrees

    def test_long_responses_reach_r_as_a_wide_table(self):
        rows = {"person": [1, 1, 1, 2, 2], "item": ["V1", "V2", "V3", "V1", "V3"]}
        data = pyirtq.LongResponses(pd.DataFrame(rows | {"response": [1, 1, 0, 1, 0]}))
        assert compare_with_r("est_score", ITEMS, data, method="MAP").agrees

    @pytest.mark.parametrize(
        ("function", "arguments"),
        [("drm", {"a": 1, "b": 0}), ("cac_lee", {"x": ITEMS, "cutscore": 2})],
    )
    def test_error_on_integer_abilities_is_cited(self, function, arguments):
        comparison = compare_with_r(function, theta=pd.Series([1, 2]), **arguments)
        assert comparison.agrees or list(comparison.citations["id"]) == ["models-stops"]

    def test_a_written_file_agrees_although_r_writes_fewer_digits(self):
        assert compare_with_r("write_flexmirt", ITEMS, rePar=False).agrees

    def test_options_with_underscores_reach_r_with_dots(self, r):
        skip_without_function(r, "run_mst")
        options = {"method": "EAP", "norm_prior": [0.5, 2]}
        comparison = compare_with_r(
            "run_mst",
            ITEMS.iloc[[1, 1, 0, 0, 2, 2]].assign(id=list("abcdef")),
            route_map=[[0, 1, 1], [0, 0, 0], [0, 0, 0]],
            module=np.repeat(np.eye(3), 2, axis=0),
            theta=[-1, 0, 1],
            route_score=options,
            final_score=options,
        )
        assert comparison.table.set_index("component")["verdict"]["est.theta"] == "agrees"

    def test_fault_is_cited_only_if_its_trigger_holds(self):
        affected = compare_with_r("est_score", ITEMS, [0, 0, 0], D=1.7, method="WL", cuts=[-1.8])
        assert len(affected.citations) == len(affected.level_changes) == 1
        unaffected = compare_with_r("est_score", ITEMS, [1, 1, 0], D=1.7, method="WL")
        assert unaffected.agrees
        assert unaffected.citations.empty

    def test_one_sided_error_differs_and_two_sided_error_raises(self):
        assert not compare_with_r("prm", 0, a=1, d=[1, -1], pr_model="GRM").agrees
        with pytest.raises(InputError, match="Both sides reject"):
            compare_with_r("shape_df", cats=2, model="4PLM", default_par=True)

    @pytest.mark.parametrize(
        ("block_index", "function", "names"),
        [
            (0, "simdat", ["focal", "responses", "group"]),
            (1, "ctt", ["analysis", "fit", "scores", "accuracy"]),
        ],
    )
    def test_documented_translation_matches_r(self, r, tmp_path, block_index, function, names):
        skip_without_function(r, function)
        page = (Path(__file__).parents[2] / "docs" / "coming-from-r.md").read_text("utf-8")
        r_code, python_code = (
            re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)[block_index]
            for language in ("r", "python")
        )
        namespace, workspace = {}, tmp_path / "all.RData"
        exec(python_code, namespace)
        run_code = """function(script, file) {
          scope <- new.env()
          eval(parse(text = script), scope)
          detach("package:irtQ")
          save(list = ls(scope), file = file, envir = scope)
        }"""
        r.call(run_code, r_code, workspace)
        for name in names:
            comparison = compare(namespace[name], workspace, name=name, tolerance="calibration")
            assert comparison.agrees, comparison

    def test_function_that_the_installed_version_lacks_is_reported(self, r):
        if not (version := r.get_version_if_lacking("irtQ", "ctt")):
            pytest.skip("the installed irtQ has ctt")
        with pytest.raises(RUnavailableError, match=f"irtQ {version} has no function ctt"):
            compare_with_r("ctt", LSAT6)
