import numpy as np
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der

from pyirtq.numerics import bfgs


def make_rosenbrock(shifts):
    def objective(points, problems):
        shifted = points - shifts[problems]
        return np.array(list(map(rosen, shifted))), np.array(list(map(rosen_der, shifted)))

    return objective


def minimize(objective, start, hessian=None, **options):
    size = start.shape[1]
    defaults = {
        "free": np.ones(size, dtype=bool),
        "tolerance": 1e-8,
        "max_iterations": 300,
        "should_abort": lambda points: np.zeros(len(points), dtype=bool),
    }
    hessian = np.eye(size) if hessian is None else hessian
    return bfgs.minimize(objective, start, hessian, **defaults | options)


def test_each_problem_reaches_its_own_minimum_from_an_indefinite_guess():
    shifts = np.random.default_rng(1).normal(size=(6, 2))
    result = minimize(make_rosenbrock(shifts), np.zeros((6, 2)), np.diag([5.0, -1]))
    assert result.converged.all()
    assert_allclose(result.points, shifts + 1, atol=1e-6)


def test_a_parameter_that_is_not_free_keeps_its_value_exactly():
    start, free = np.array([[0.5, 0.3, 0.2]]), np.array([True, False, True])
    result = minimize(make_rosenbrock(np.zeros((1, 3))), start, np.eye(3) + 0.4, free=free)
    assert result.converged[0]
    assert result.points[0, 1] == 0.3
    assert_allclose(rosen_der(result.points[0])[free], 0, atol=1e-6)


def test_a_step_out_of_the_domain_is_rejected():
    def objective(points, _):
        with np.errstate(invalid="ignore"):
            return 20 * points[:, 0] - np.log(points[:, 0]), 20 - 1 / points

    assert_allclose(minimize(objective, np.array([[0.4]])).points, 0.05)


def test_a_truncated_or_aborted_search_has_not_converged():
    objective, start = make_rosenbrock(np.zeros((2, 2))), np.array([[-3.0, 2], [0.5, 0.5]])
    assert not minimize(objective, start, max_iterations=2).converged.any()
    result = minimize(objective, start, should_abort=lambda points: points[:, 0] < -2)
    assert result.converged.tolist() == [False, True]
