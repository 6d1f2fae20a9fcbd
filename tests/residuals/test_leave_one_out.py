import numpy as np
import pytest

import pyirtq
from pyirtq.irt.item_table import read_item_table
from pyirtq.irt.parse import parse_responses
from pyirtq.residuals.blocks import make_item_blocks
from pyirtq.residuals.dependence import diagnose_abilities, is_estimated_from_responses
from pyirtq.residuals.leave_one_out import fit_leave_one_out_predictor
from pyirtq.responses.sparse import UNANSWERED
from tests.residuals.simulation import simulate_groups


def parse_sample(sample):
    bank = read_item_table(sample.x, 1)
    return bank, parse_responses(sample.data, bank, None)[0]


@pytest.mark.parametrize("test_length", [None, 8], ids=["dense", "packed"])
def test_predictions_equal_those_from_the_likelihood_without_the_item(test_length):
    sample = simulate_groups(1, 24, 100, 1, "mixed", test_length=test_length)
    bank, responses = parse_sample(sample)
    predictor = fit_leave_one_out_predictor(bank, responses, sample.score, sample.group)
    for block in make_item_blocks(bank, responses, sample.group, 2):
        curves = predictor.probabilities[block.items.rows]
        actual = predictor.compute_probabilities(block)
        persons = np.broadcast_to(block.persons, block.scores.shape)
        for row, column in np.argwhere(block.scores != UNANSWERED)[::20]:
            weights = predictor.posterior[persons[row, column]]
            weights = weights / curves[block.scores[row, column], row]
            expected = curves[:, row] @ weights / weights.sum()
            np.testing.assert_allclose(actual[:, row, column], expected)


@pytest.mark.parametrize(
    ("n_items", "group_size", "model", "test_length"),
    [
        (5, 200, "3PLM", None),
        (20, 50, "mixed", None),
        (150, 500, "2PLM", None),
        (200, 500, "3PLM", 20),
    ],
)
def test_only_estimates_from_the_responses_are_detected(n_items, group_size, model, test_length):
    sample = simulate_groups(1, n_items, group_size, 1, model, test_length=test_length)
    _, responses = parse_sample(sample)
    noise = np.random.default_rng(2).normal(0, 0.4, len(sample.score))
    assert not is_estimated_from_responses(sample.score, responses)
    assert not is_estimated_from_responses(sample.score + noise, responses)
    for method in ("ML", "WL", "EAP"):
        estimates = pyirtq.est_score(sample.x, sample.data, method=method)["est.theta"]
        assert is_estimated_from_responses(estimates.round(2).to_numpy(), responses)


def test_independent_error_is_distinguished_from_estimation():
    sample = simulate_groups(1, 30, 1000, 1)
    _, responses = parse_sample(sample)
    noise = np.random.default_rng(2).normal(0, 0.5, len(sample.score))
    assert diagnose_abilities(sample.score, responses) == (False, False)
    assert diagnose_abilities(sample.score + noise, responses) == (False, True)
    for n_items, has_error in [(30, False), (15, True)]:
        estimates = pyirtq.est_score(sample.x[:n_items], sample.data[:, :n_items], method="WL")
        assert diagnose_abilities(estimates["est.theta"].to_numpy(), responses) == (True, has_error)
