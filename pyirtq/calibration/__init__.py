"""Estimating item parameters: one EM engine behind `est_irt`, `est_mg` and `est_item`."""
