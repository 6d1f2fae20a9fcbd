"""The item models and their registry.

To add a model, subclass `ItemModel` in a module of this package and list an instance in `MODELS`.
"""

from pyirtq.irt.models.base import MIN_PROBABILITY, ItemModel, ThetaDerivatives, compute_mean_score
from pyirtq.irt.models.derivatives import Derivatives, compute_powers, to_intercept_form
from pyirtq.irt.models.dichotomous import ONE_PL, THREE_PL, TWO_PL
from pyirtq.irt.models.graded import GRADED
from pyirtq.irt.models.logistic import compute_logistic, compute_success_probability
from pyirtq.irt.models.partial_credit import PARTIAL_CREDIT

__all__ = [
    "GENERIC_DICHOTOMOUS_NAME",
    "GRADED",
    "MIN_PROBABILITY",
    "MODELS",
    "ONE_PL",
    "PARTIAL_CREDIT",
    "THREE_PL",
    "TWO_PL",
    "Derivatives",
    "ItemModel",
    "ThetaDerivatives",
    "compute_logistic",
    "compute_mean_score",
    "compute_powers",
    "compute_success_probability",
    "list_model_names",
    "to_intercept_form",
]

MODELS: dict[str, ItemModel] = {
    model.name: model for model in (ONE_PL, TWO_PL, THREE_PL, GRADED, PARTIAL_CREDIT)
}
"""The registered models, by their name in the `model` column of an item table."""

GENERIC_DICHOTOMOUS_NAME = "DRM"
"""irtQ's name for any dichotomous model; it is treated as `THREE_PL`."""


def list_model_names(*, dichotomous: bool) -> list[str]:
    """Return the names of the registered dichotomous or polytomous models."""
    return [name for name, model in MODELS.items() if model.is_dichotomous == dichotomous]
