import inspect

import pyirtq
from tools.benchmark import collect_jobs

UNTIMED_FUNCTIONS = {
    # These spend their time in other programs.
    *("compare_script", "compare_with_r", "load_r_dataset", "run_flexmirt", "system_file"),
    # These are timed through their commands.
    *("analyze_items", "calibrate_exam", "compute_cuts", "score_exam"),
    *("analyze_population", "link_forms"),
    # These take under 10 ms.
    *("read_items", "read_key", "read_ratings"),
    *("coef", "config_context", "get_config", "getirt", "logLik", "set_config", "set_seed", "vcov"),
}


def test_every_public_function_is_in_the_benchmark():
    public = {name for name in pyirtq.__all__ if inspect.isfunction(getattr(pyirtq, name))}
    assert public - {job.function for job in collect_jobs()} <= UNTIMED_FUNCTIONS
