import numpy as np
from numpy.testing import assert_allclose

from pyirtq.numerics.anderson import AndersonAccelerator

RATES = np.array([0.999, 0.9, 0.5])


def test_a_linear_map_converges_in_as_many_steps_as_it_has_dimensions():
    accelerator, point = AndersonAccelerator(), np.ones(3)
    for _ in range(4):
        assert accelerator.record(point, -(1 - RATES) @ point**2, RATES * point)
        point = accelerator.extrapolate()
    assert_allclose(point, 0, atol=1e-6)


def test_a_lower_objective_restarts_at_the_plain_step_with_half_the_expansion():
    accelerator, point = AndersonAccelerator(), np.ones(3)
    accelerator.record(point, 0, RATES, expansion=4)
    assert not accelerator.record(accelerator.extrapolate(), -1, point)
    assert_allclose(accelerator.extrapolate(), RATES)
    assert accelerator.record(RATES, -1, RATES**2, expansion=4)
    assert_allclose(accelerator.extrapolate(), RATES**2 + 2)
