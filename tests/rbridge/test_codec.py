import numpy as np
import pandas as pd
import pytest

from pyirtq import InputError
from pyirtq.rbridge.decode import from_r
from pyirtq.rbridge.encode import to_r
from pyirtq.rbridge.serialization import serialize, unserialize

TABLE = pd.DataFrame(
    {
        "double": [1.5, np.nan, -np.inf],
        "integer": [1, 2, 3],
        "logical": pd.array([True, None, False], dtype="boolean"),
        "text": ["Größe", None, "NA"],
        "factor": pd.Categorical(["b", None, "a"], categories=["b", "a", "c"], ordered=True),
    },
    index=["x", "y", "z"],
)


def test_table_round_trip():
    pd.testing.assert_frame_equal(from_r(unserialize(serialize(to_r(TABLE)))), TABLE)


def test_serialization_is_idempotent():
    raw = serialize(to_r(TABLE))
    assert serialize(unserialize(raw)) == raw


@pytest.mark.parametrize("seed", range(20))
def test_string_vectors_round_trip_with_header_like_bytes(seed):
    rng = np.random.default_rng(seed)
    labels = [None, "", "A", "ß", "\t", " \t", "\t\t\t\t\t", "123456789", "x" * 265, "y" * 2304]
    proportions = rng.dirichlet(np.full(len(labels), 0.3))
    texts = rng.choice(np.array(labels, dtype=object), 2000, p=proportions)
    first, second = unserialize(serialize(to_r([texts, texts[::-1]]))).data
    assert first.data.tolist() == second.data.tolist()[::-1] == texts.tolist()


def test_object_without_counterpart_is_refused():
    with pytest.raises(InputError, match="no counterpart"):
        to_r({"a": object()})


@pytest.mark.r
class TestLive:
    def test_r_receives_each_type_and_its_na(self, r):
        describe = (
            "function(x) list(lapply(x, function(v) class(v)[1]), is.na(x), is.nan(x$double))"
        )
        classes, missing_mask, nan = r.call(describe, TABLE)
        assert list(classes.values()) == ["numeric", "integer", "logical", "character", "ordered"]
        assert missing_mask.loc["y"].tolist() == [True, False, True, True, True]
        assert not missing_mask.loc["z"].any()
        assert not nan.any()

    def test_table_round_trip_through_r(self, r):
        pd.testing.assert_frame_equal(r.call("identity", TABLE), TABLE)

    def test_integer_na_is_no_number(self, r):
        np.testing.assert_array_equal(r.call("function() c(1L, NA)"), [1, np.nan])
        assert r.call("is.na", pd.array([None, 1], dtype="Int64")).tolist() == [True, False]

    def test_matrix_keeps_its_layout_and_dimnames(self, r):
        assert r.call("function(m) m[1, 3]", np.arange(6).reshape(2, 3)) == 2
        actual = r.call('function() matrix(1:4, 2, dimnames = list(c("a", "b"), c("u", "v")))')
        assert actual.loc["a", "v"] == 3

    def test_classes_are_preserved(self, r):
        assert r.run('function() structure(list(a = 1), class = c("p", "q"))').value.inherits("q")

    def test_long_string_matrix_round_trip(self, r):
        letters = np.resize(np.array(["A", None, "ß"], dtype=object), (1000, 4))
        np.testing.assert_array_equal(r.call("identity", letters), letters)

    def test_text_is_never_code(self, r):
        assert r.call("identity", 'stop("run")') == 'stop("run")'

    def test_models_and_functions_are_opaque(self, r):
        reply = r.run("function() list(f = sum, m = lm(dist ~ speed, cars))")
        assert [component.type for component in reply.value.data] == ["opaque", "opaque"]
