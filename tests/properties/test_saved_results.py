"""Every result keeps its class in an .rds file."""

from collections.abc import Mapping

import pytest

from pyirtq import read_r, write_rds
from pyirtq.core.result import PYTHON_CLASSES, Result
from tests.properties.valid_calls import call_function, load_valid_calls

pytestmark = pytest.mark.filterwarnings("ignore::pyirtq.PyirtqWarning")


def list_result_classes(value):
    if not isinstance(value, Mapping):
        return []
    keys = [key for key in value if key not in getattr(value, "models_in_r", ())]
    nested = [result_class for key in keys for result_class in list_result_classes(value[key])]
    return [type(value), *nested] if isinstance(value, Result) else nested


def test_saved_results_keep_their_classes(tmp_path):
    seen_classes = set()
    for name, arguments in load_valid_calls().items():
        result = None if name.startswith("plot") else call_function(name, arguments)
        if classes := list_result_classes(result):
            write_rds(result, tmp_path / "result.rds")
            assert list_result_classes(read_r(tmp_path / "result.rds")) == classes, name
            seen_classes.update(classes)
    assert len(seen_classes) > 50
    assert seen_classes <= set(PYTHON_CLASSES.values()), "two result classes share a name"
