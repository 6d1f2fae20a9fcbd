"""The false-positive rate and the power of `check_key`."""

import numpy as np
import pytest
from scipy.special import expit

from pyirtq import check_key

RUN_COUNT = 60


def simulate_choices(rng, person_count, item_count, mean_difficulty):
    """Return 3PL responses with the key 1 and three distractors of unequal popularity."""
    slopes, difficulties = rng.lognormal(0, 0.3, item_count), rng.normal(size=item_count)
    logits = 1.7 * slopes * (rng.normal(size=(person_count, 1)) - difficulties - mean_difficulty)
    is_correct = rng.random(logits.shape) < 0.2 + 0.8 * expit(logits)
    return np.where(is_correct, 1, rng.choice([2, 3, 4], logits.shape, p=[0.65, 0.3, 0.05]))


@pytest.mark.parametrize("mean_difficulty", [0, 2.5])
@pytest.mark.parametrize(
    ("person_count", "item_count"), [(12, 10), (30, 60), (60, 30), (300, 15), (2000, 30)]
)
def test_a_correct_key_is_suspected_in_at_most_one_run_in_ten(
    person_count, item_count, mean_difficulty
):
    rng = np.random.default_rng(0)
    runs = (
        simulate_choices(rng, person_count, item_count, mean_difficulty) for _ in range(RUN_COUNT)
    )
    assert np.mean([bool(check_key(data, [1] * item_count).suspect) for data in runs]) <= 0.1


@pytest.mark.parametrize(("person_count", "min_power"), [(200, 0.7), (1000, 0.9)])
def test_a_wrong_key_is_detected(person_count, min_power):
    rng = np.random.default_rng(0)
    runs = (simulate_choices(rng, person_count, 30, 0) for _ in range(RUN_COUNT))
    assert np.mean(["V1" in check_key(data, [2] + [1] * 29).suspect for data in runs]) >= min_power


@pytest.mark.r("mirt")
def test_item_32_of_sat12_is_the_only_suspect(r):
    data = r.call("base::getExportedValue", "mirt", "SAT12")
    key = [int(option) for option in "14523121312421534414334135131545"]
    assert check_key(data, key, missing=8).suspect == ["Item.32"]
