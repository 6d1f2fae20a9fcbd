import numpy as np
import pytest

from pyirtq import DataWarning, InputError, bring_mirt, compare_with_r, traceline
from tests.io.helpers import write_file

pytestmark = pytest.mark.r("mirt")

THETA = [-1.5, 0.2, 2.0]
FIT = """function(path, types, cats, theta, factors = 1, groups = FALSE, upper = 1) {
  set.seed(1)
  ability <- rnorm(200)
  data <- sapply(cats, function(k) findInterval(ability + rnorm(200), qnorm(seq_len(k - 1) / k)))
  colnames(data) <- paste0("q", seq_along(cats))
  short <- list(NCYCLES = 3)
  if (groups) {
    return(saveRDS(mirt::multipleGroup(data, 1, rep(c("a", "b"), 100), technical = short), path))
  }
  start <- mirt::mirt(data, factors, types, upper = upper, pars = "values")
  start$value[start$name == "c"] <- 0.4
  fit <- mirt::mirt(data, factors, types, pars = start, technical = short, verbose = FALSE)
  saveRDS(fit, path)
  if (factors == 1) unname(mirt::probtrace(fit, matrix(theta)))
}"""


def test_every_item_type_gives_mirts_probabilities(r, tmp_path):
    # The name would be code if the path were pasted into R's.
    file = tmp_path / "fit\"); stop('x') #.rds"
    types = [
        "graded",
        "2PL",
        "gpcmIRT",
        "3PL",
        "Rasch",
        "gpcm",
        "Rasch",
        "graded",
        "gpcm",
        "gpcmIRT",
    ]
    expected = r.call(FIT, str(file), types, [4, 2, 3, 2, 2, 5, 3, 2, 2, 2], THETA)

    actual = bring_mirt(file)

    assert actual.model["new"].tolist()[:3] == ["GRM", "DRM", "GPCM"]
    assert actual.full_df["model"].tolist()[-3:] == ["DRM"] * 3
    with pytest.warns(DataWarning, match="DRM"):
        curves = traceline(actual.full_df, THETA)["prob.cats"]
    np.testing.assert_allclose(np.hstack(list(curves.values())), expected, atol=1e-9)


@pytest.mark.r("irtQ")
def test_plain_fit_equals_irtqs_reading(r, tmp_path):
    r.call(FIT, str(tmp_path / "f.rds"), ["2PL", "3PL", "graded", "gpcm"], [2, 2, 4, 3], THETA)
    comparison = compare_with_r("bring_mirt", tmp_path / "f.rds")
    assert comparison.agrees, comparison


@pytest.mark.parametrize(
    ("types", "options", "message"),
    [
        ("4PL", {}, "'4PL'"),
        ("2PL", {"upper": 0.9}, "upper asymptote"),
        ("2PL", {"factors": 2}, "2 factors"),
        ("2PL", {"groups": True}, "extract.group"),
    ],
)
def test_unsupported_model_is_refused(r, tmp_path, types, options, message):
    r.call(FIT, str(tmp_path / "f.rds"), types, [2] * 6, THETA, **options)
    with pytest.raises(InputError, match=message):
        bring_mirt(tmp_path / "f.rds")


@pytest.mark.parametrize(
    "fit",
    [
        'mirt(Science, 1, "gpcm", verbose = FALSE)',
        'mirt(Science, 1, method = "MHRM", technical = short, draws = 5, verbose = FALSE)',
        'mirt(Science, 1, method = "QMCEM", technical = short, quadpts = 50, verbose = FALSE)',
        'extract.group(multipleGroup(Science, 1, rep(c("a", "b"), 196), technical = short), 2)',
    ],
)
def test_other_estimation_methods_give_mirts_probabilities(r, tmp_path, fit):
    code = f"""function(path, theta) with(as.list(asNamespace("mirt")), {{
      set.seed(1)
      short <- list(NCYCLES = 2, BURNIN = 2, SEMCYCLES = 2)
      Science <- mirt::Science
      saveRDS(fit <- {fit}, path)
      unname(probtrace(fit, matrix(theta)))
    }})"""
    expected = r.call(code, tmp_path / "f.rds", THETA)
    curves = traceline(bring_mirt(tmp_path / "f.rds").full_df, THETA)["prob.cats"]
    np.testing.assert_allclose(np.hstack(list(curves.values())), expected, atol=1e-9)


def test_another_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="saveRDS"):
        bring_mirt(write_file(tmp_path, "a,b\n1,2\n"))
