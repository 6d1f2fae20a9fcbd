"""Print the simulated flag rates of docs/model-checks.md. Run it with `python -m`."""

import warnings

import numpy as np

import pyirtq
from tests.diagnostics.exams import apply_design, draw_exam
from tools.benchmarks import inputs

FIT_OPTIONS = {"se": False, "verbose": False, "accelerate": True}
EXAMS = [
    (200, 20, ("2PLM",), "complete"),
    (2000, 15, ("3PLM",), "complete"),
    (1500, 18, inputs.MIXED, "booklets"),
]


def compute_flag_rates(seed, person_count, item_count, models, design):
    items, data, _ = draw_exam(seed, person_count, item_count, models)
    fit = pyirtq.est_irt(items, apply_design(design, items, data), **FIT_OPTIONS)
    pairs = pyirtq.compute_q3(fit).flagged_pairs
    return [
        pyirtq.compute_residual_fit(fit)["flag"].mean(),
        len({*pairs["item_1"], *pairs["item_2"]}) / item_count,
        pyirtq.compute_person_fit(fit)["flag"].mean(),
        pyirtq.compute_m2(fit).p < 0.05,
    ]


def check_first_eigenvalue(seed, correlation):
    items, data, _ = draw_exam(seed, 1000, 30, ("2PLM",), correlation=correlation)
    row = pyirtq.compute_q3(pyirtq.est_irt(items, data, **FIT_OPTIONS)).eigenvalues.iloc[0]
    return [row["flag"], row["observed"] > row["critical"]]


if __name__ == "__main__":
    warnings.simplefilter("ignore", pyirtq.PyirtqWarning)
    print("Flagged by misfit, Q3, person fit and M2:")
    for exam in EXAMS:
        print(exam, np.mean([compute_flag_rates(seed, *exam) for seed in range(60)], 0).round(3))
    print("First eigenvalues of 8 that are flagged, and above the critical value:")
    for correlation in (0.7, 0.85, 1):
        print(
            correlation, np.sum([check_first_eigenvalue(seed, correlation) for seed in range(8)], 0)
        )
