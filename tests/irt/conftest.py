import pytest

from pyirtq.irt.models import MODELS
from tests.irt.toy_models import SequentialModel, SquaredLogisticModel


@pytest.fixture
def register_toy_models(monkeypatch):
    for model in (SequentialModel(), SquaredLogisticModel()):
        monkeypatch.setitem(MODELS, model.name, model)
