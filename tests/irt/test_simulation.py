import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pyirtq
from pyirtq import InputError, bring_flexmirt, ctt, rnorm, runif, set_seed, simdat, summary
from r_reference.inputs.known_items import MIXED
from tests.irt import textbook


@pytest.mark.parametrize("n_persons", [1, 50, 70_000])
def test_items_consume_one_uniform_per_person_dichotomous_first(n_persons):
    theta = np.linspace(-3, 3, n_persons)
    prob = textbook.compute_probabilities(MIXED, theta, D=1.702)
    expected = np.empty((n_persons, len(MIXED)))
    set_seed(7)
    for item in np.flatnonzero(MIXED["cats"] == 2):
        expected[:, item] = prob[item][1] >= runif(n_persons)
    for item in np.flatnonzero(MIXED["cats"] > 2):
        expected[:, item] = (prob[item].cumsum(axis=0) <= runif(n_persons)).sum(axis=0)
    next_number = runif(1)

    set_seed(7)
    assert_array_equal(simdat(MIXED, theta, D=1.702), expected)
    assert runif(1) == next_number


def test_single_pr_model_applies_to_all_polytomous_items():
    slopes, steps, theta = [1, 2], [[-1, 1], [0, 1]], np.linspace(-2, 2, 30)
    set_seed(1)
    actual = simdat(theta=theta, a_prm=slopes, d_prm=steps, cats=[3, 3], pr_model="GRM")
    set_seed(1)
    x = pyirtq.shape_df(par_prm={"a": slopes, "d": steps}, cats=3, model="GRM")
    assert_array_equal(actual, simdat(x, theta))


def test_vector_length_mismatch_raises_input_error():
    with pytest.raises(InputError, match="`a_drm` has 1 entries, but by `cats` there are 2"):
        simdat(theta=0, a_drm=1, b_drm=[0, 1], cats=[2, 2])


@pytest.mark.r("irtQ")
def test_the_mixed_format_example_of_ctt_prints_rs_report(r):
    if not r.call("function() 'ctt' %in% getNamespaceExports('irtQ')"):
        pytest.skip("the installed irtQ has no ctt")
    file = r.call("function() system.file('extdata', 'flexmirt_sample-prm.txt', package = 'irtQ')")
    r_lines = r.call(
        """function(file) {
          x <- irtQ::bring.flexmirt(file = file, "par")$Group1$full_df
          before <- options(width = 200)
          on.exit(options(before))
          set.seed(2)
          dat_mixed <- irtQ::simdat(x = x, theta = rnorm(1000), D = 1)
          capture.output(irtQ::summary(irtQ::ctt(dat_mixed, item.id = x$id, cats = x$cats)))
        }""",
        file,
    )
    x = bring_flexmirt(file, "par")["Group1"].full_df
    set_seed(2)
    dat_mixed = simdat(x=x, theta=rnorm(1000), D=1)
    python_lines = str(summary(ctt(data=dat_mixed, item_id=x["id"], cats=x["cats"]))).split("\n")
    first_heading = "Item-Level Statistics"
    assert python_lines[python_lines.index(first_heading) :] == list(
        r_lines[list(r_lines).index(first_heading) :]
    )
