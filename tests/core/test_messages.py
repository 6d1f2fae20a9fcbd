import ast
import pickle
from pathlib import Path

import pyirtq
from pyirtq import InputError
from pyirtq.core.messages import make_hint


def format_as_option(argument):
    return f"--{argument.name}" + " " * argument.is_assigned


def test_an_error_records_the_arguments_in_its_literal_text():
    name, code = "data", 9.0
    error = InputError(t"`{name}` has {code:g}; pass missing={code:g} or correct `cats`.")
    assert str(error) == "`data` has 9; pass missing=9 or correct `cats`."
    assert error.arguments == ("data", "missing", "cats")
    assert error.message.format(format_as_option) == (
        "--data has 9; pass --missing 9 or correct --cats."
    )


def test_interpolated_values_are_never_parsed():
    path = "exports/group=A/`key`.csv"
    error = InputError(t"{path} does not exist.")
    assert error.arguments == ()
    assert error.message.format(format_as_option) == f"{path} does not exist."


def test_a_nested_message_keeps_its_arguments_and_hints():
    hint = make_hint("recode", t"Call `score_resp`.")
    inner = InputError(t"`key` is empty. {hint}")
    outer = pickle.loads(pickle.dumps(InputError(t"In row 2, {inner.message}")))
    assert str(outer) == "In row 2, `key` is empty. Call `score_resp`."
    assert outer.message.format(format_as_option, frozendict(recode="Fill it.")) == (
        "In row 2, --key is empty. Fill it."
    )


def test_no_message_in_the_package_is_an_f_string():
    locations = [
        f"{path.name}:{node.lineno}"
        for path in Path(pyirtq.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) in ("InputError", "warn")
        and any(isinstance(argument, ast.JoinedStr) for argument in node.args)
    ]
    assert locations == []
