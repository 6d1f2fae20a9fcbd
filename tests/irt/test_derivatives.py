"""Every model's derivatives and locations, checked against its own probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pyirtq.irt.item_table import make_item_bank
from pyirtq.irt.models import MODELS, compute_powers

pytestmark = pytest.mark.usefixtures("register_toy_models")

THETA = np.linspace(-3, 3, 9)
ITEMS = [
    ("2PLM", 2, [-0.8, 0.4]),
    ("3PLM", 2, [1.7, 0.4, 0.15]),
    ("GRM", 3, [1.2, -0.5, 0.9]),
    ("GRM", 5, [2.0, -1.5, -0.2, 0.1, 1.4]),
    ("GPCM", 4, [0.9, 0.6, -0.7, 1.1]),
    ("SEQ", 4, [1.1, 0.3, -0.7, 1.1]),
    ("SQUARED", 2, [1.3, -0.2]),
]
parametrize_items = pytest.mark.parametrize(("model", "cats", "values"), ITEMS)


def make_bank(model, cats, values, D=1.0):
    names = np.array([model], dtype=object)
    return make_item_bank(names, names, np.array([cats]), np.array([values]), D, "x")


def compute_finite_differences(function, point, step):
    shifts = step * np.eye(len(point))
    return np.array([(function(point + h) - function(point - h)) / (2 * step) for h in shifts])


@parametrize_items
def test_threshold_derivatives_equal_finite_differences(model, cats, values):
    counts, point = np.random.default_rng(1).uniform(size=(cats, len(THETA))), np.array(values)

    def compute_value(point):
        return (counts * make_bank(model, cats, point).compute_log_probabilities(THETA)).sum()

    def compute_gradient(point):
        return compute_finite_differences(compute_value, point, 1e-5)

    actual = MODELS[model].compute_threshold_derivatives(
        point[None], compute_powers(THETA), counts[:, None]
    )
    assert actual.value[0] == pytest.approx(compute_value(point))
    assert_allclose(actual.gradient[0], compute_gradient(point), atol=1e-6)
    hessian = compute_finite_differences(compute_gradient, point, 1e-4)
    assert_allclose(-actual.information[0], hessian, atol=1e-3)


@parametrize_items
def test_category_gradients_equal_finite_differences(model, cats, values):
    def compute_log_prob(point):
        return make_bank(model, cats, point).compute_log_probabilities(THETA)

    actual = MODELS[model].compute_category_gradients(np.array([values]), cats, THETA)
    expected = compute_finite_differences(compute_log_prob, np.array(values), 1e-6).swapaxes(0, 1)
    assert_allclose(actual[:, 0], expected, atol=1e-6)


@parametrize_items
def test_theta_derivatives_equal_finite_differences(model, cats, values):
    bank, step = make_bank(model, cats, values, D=1.702), 1e-4
    lower, prob, upper = (bank.compute_probabilities(THETA + h) for h in (-step, 0, step))
    first, second = (upper - lower) / (2 * step), (upper - 2 * prob + lower) / step**2
    (group,), scores = bank.groups, np.arange(len(THETA))[None] % cats

    information, gradient, bias = group.model.compute_theta_derivatives(
        group.compute_logits(THETA), group.guessing, scores, with_bias=True
    )

    assert_allclose(bank.compute_probability_gradients(THETA), first, atol=1e-6)
    assert_allclose(gradient * group.slope, np.take_along_axis(first / prob, scores, 0), atol=1e-6)
    assert_allclose((information * group.slope**2)[0], (first**2 / prob).sum(axis=0), atol=1e-6)
    assert_allclose(information * group.slope**2, bank.compute_information(THETA))
    assert_allclose((bias * group.slope**3)[0], (first * second / prob).sum(axis=0), atol=1e-5)


@pytest.mark.parametrize(
    ("model", "values"),
    [("GRM", [400.0, -1, 0, 1]), ("GPCM", [400.0, -1, 0, 1]), ("3PLM", [400.0, 0, 0])],
)
def test_steep_items_have_finite_derivatives(model, values):
    counts = np.ones((len(values) - MODELS[model].has_guessing, 1, len(THETA)))
    with np.errstate(over="ignore"):
        derivatives = MODELS[model].compute_threshold_derivatives(
            np.array([values]), compute_powers(THETA), counts
        )
    assert all(np.isfinite(component).all() for component in derivatives)


@parametrize_items
def test_start_values_are_within_bounds_and_named(model, cats, values):
    (lower, upper), start = MODELS[model].get_bounds(cats), MODELS[model].get_start_values(cats)
    assert ((lower < start) & (start < upper)).all()
    assert len(set(MODELS[model].get_parameter_names(cats))) == len(start) == len(values)


@parametrize_items
@pytest.mark.parametrize("response_probability", [0.2, 0.5, 0.67, 0.999])
def test_locations_have_the_response_probability(model, cats, values, response_probability):
    bank = make_bank(model, cats, values, D=1.702)
    (locations,) = bank.compute_locations(response_probability, correct_guessing=False)
    prob = bank.compute_probabilities(locations)
    assert_allclose(np.tril(prob, -1).sum(axis=0), response_probability)


def test_locations_exclude_guessing_by_default():
    bank = make_bank("3PLM", 2, [1.5, 0.4, 0.6])
    assert bank.compute_locations().item() == pytest.approx(0.4)
    assert bank.compute_locations(2 / 3).item() == pytest.approx(0.4 + np.log(2) / 1.5)
    assert np.isnan(bank.compute_locations(0.5, correct_guessing=False)).all()


@parametrize_items
def test_a_zero_slope_has_no_location(model, cats, values):
    assert np.isnan(make_bank(model, cats, [0, *values[1:]]).compute_locations(0.67)).all()


@parametrize_items
def test_rescaling_preserves_probabilities(model, cats, values):
    bank = make_bank(model, cats, values)
    rescaled = bank.rescale(100, 500).compute_probabilities(100 * THETA + 500)
    assert_allclose(rescaled, bank.compute_probabilities(THETA))
