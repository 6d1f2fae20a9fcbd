"""The tolerance classes of numerical comparisons."""

TOLERANCES = frozendict(
    exact=1e-12,  # the same operations on the same numbers
    formula=1e-8,  # a closed form, evaluated in another order
    optimum=1e-5,  # both sides iterate to a tight convergence criterion
    calibration=1e-4,  # EM cycles whose M-steps stop at a change of 1e-4
    iteration=1e-3,  # R stops at a step of about 1e-4, well short of the solution
)
"""A tolerance t allows a difference of t × (1 + |R's value|)."""

DEFAULT_TOLERANCES = frozendict(
    (function, tolerance)
    for tolerance, functions in {
        "exact": "rbeta rbinom rlnorm rlogis rnorm runif sample simdat",
        "optimum": "computeCutsIDMMAPT covirt find_cut meanKappa write_flexmirt",
        "calibration": "coef est_irt est_item est_mg logLik vcov",
        "iteration": """catsib computeCutsIDMOrdinal crdif est_score grdif rdif reval_mst ripd
            run_mst""",
    }.items()
    for function in functions.split()
)
"""The class of each function whose class is not "formula"."""

MESSAGE_COMPONENTS = ("warning", "message", "test.1", "test.2", "var.note", "convergence")
"""Components that hold a message, which pyirtq words differently."""
