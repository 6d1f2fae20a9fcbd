import numpy as np
import pytest

from pyirtq.responses.booklets import is_missing_by_design
from pyirtq.responses.sparse import UNANSWERED
from tests.responses.missing_patterns import DESIGNS, OMISSIONS, omit_at_random

SHAPES = [(150, 28), (1000, 60), (6000, 35)]


def is_detected(answered, rng):
    return is_missing_by_design(np.where(rng.permutation(answered, axis=1), 0, UNANSWERED))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("omissions", [0, 0.1])
@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_is_detected_in_any_item_order(design, omissions, shape):
    rng = np.random.default_rng(0)
    assert is_detected(design(rng, *shape) & omit_at_random(rng, *shape, omissions), rng)


@pytest.mark.parametrize("shape", [(8, 5), (30, 10), *SHAPES])
@pytest.mark.parametrize("answered", OMISSIONS)
def test_omissions_are_no_design(answered, shape):
    rng = np.random.default_rng(0)
    assert not any(is_detected(answered(rng, *shape), rng) for _ in range(5))
