"""Batched solvers and blocked, threaded loops. No psychometrics."""
