import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pyirtq import InputError, config_context, get_config, set_config


@pytest.fixture(autouse=True)
def _restore_config():
    yield
    set_config(r_defaults=False)


def run_in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def test_context_restores_the_config_after_an_exception():
    with pytest.raises(ZeroDivisionError), config_context(r_defaults=True):
        _ = 1 / (not get_config()["r_defaults"])
    assert get_config() == {"r_defaults": False}


def test_set_config_inside_a_context_ends_with_the_context():
    with config_context():
        set_config(r_defaults=True)
        assert get_config()["r_defaults"]
    assert not get_config()["r_defaults"]


def test_set_config_in_the_main_thread_applies_to_worker_threads():
    set_config(r_defaults=True)
    assert run_in_thread(get_config) == {"r_defaults": True}


def test_set_config_in_a_worker_thread_applies_to_that_thread_only():
    assert run_in_thread(lambda: set_config(r_defaults=True) or get_config())["r_defaults"]
    assert not get_config()["r_defaults"]


def test_concurrent_contexts_are_independent():
    barrier = threading.Barrier(2, timeout=10)

    def read_in_context(value):
        with config_context(r_defaults=value):
            barrier.wait()
            actual = get_config()["r_defaults"]
            barrier.wait()
        return actual

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read_in_context, [True, False])) == [True, False]


def test_get_config_returns_a_copy():
    get_config()["r_defaults"] = True
    assert not get_config()["r_defaults"]


def test_a_non_boolean_setting_raises_input_error():
    with pytest.raises(InputError, match="`r_defaults` is 'no'"):
        set_config(r_defaults="no")
