"""Which cells are answered, (N, J), under designs and under kinds of omission."""

import numpy as np
from scipy.special import expit


def draw_forms(rng, n, blocks_of_form, n_items):
    n_blocks = 1 + max(map(max, blocks_of_form))
    block = np.arange(n_items) * n_blocks // n_items
    layout = np.array([np.isin(block, blocks) for blocks in blocks_of_form])
    return layout[rng.permutation(np.arange(n) % len(layout))]


def draw_balanced_blocks(rng, n, n_items):
    return draw_forms(rng, n, [[b, (b + 1) % 7, (b + 3) % 7] for b in range(7)], n_items)


def draw_anchor_design(rng, n, n_items):
    return draw_forms(rng, n, [[0, 1, 2], [2, 3, 4]], n_items)


def draw_leave_one_block_out(rng, n, n_items):
    return draw_forms(rng, n, [np.delete(np.arange(5), block) for block in range(5)], n_items)


def draw_short_and_long_forms(rng, n, n_items):
    return draw_forms(rng, n, [[0, 1, 2], [0, 1]], n_items)


def draw_multistage(rng, n, n_items):
    return draw_forms(rng, n, [[0, 1, 4], [0, 2, 4], [0, 2, 5], [0, 2, 6], [0, 3, 6]], n_items)


def draw_random_subsets(rng, n, n_items):
    return rng.random((n, n_items)).argsort(axis=1) < n_items // 3


def draw_embedded_pretest(rng, n, n_items):
    pool = n_items // 2
    return np.hstack([np.ones((n, n_items - pool), bool), draw_random_subsets(rng, n, pool)])


def draw_adaptive(rng, n, n_items, spread=0):
    distance = abs(rng.normal(size=(n, 1)) - rng.normal(size=n_items))
    rank = (distance + rng.exponential(0.4, (n, n_items))).argsort(axis=1).argsort(axis=1)
    return rank < n_items * rng.uniform(0.25 - spread, 0.25 + spread, (n, 1))


def draw_variable_length_adaptive(rng, n, n_items):
    return draw_adaptive(rng, n, n_items, spread=0.12)


def omit_at_random(rng, n, n_items, missing_rate=0.25):
    return rng.random((n, n_items)) >= missing_rate


def omit_rarely(rng, n, n_items):
    return omit_at_random(rng, n, n_items, 0.02)


def omit_nearly_half(rng, n, n_items):
    return omit_at_random(rng, n, n_items, 0.45)


def omit_by_person(rng, n, n_items):
    return rng.random((n, n_items)) >= rng.beta(0.7, 2, (n, 1))


def omit_by_difficulty(rng, n, n_items):
    relative_difficulty = rng.normal(size=n_items) - rng.normal(size=(n, 1))
    return rng.random((n, n_items)) >= expit(1.5 * relative_difficulty - 1.6)


def omit_not_reached(rng, n, n_items):
    reached = np.ceil(n_items * rng.normal(1, 0.25, (n, 1)))
    return np.arange(n_items) < np.maximum(reached, 1)


def omit_not_reached_and_random(rng, n, n_items):
    return omit_not_reached(rng, n, n_items) & omit_at_random(rng, n, n_items, 0.1)


def omit_whole_rows_and_columns(rng, n, n_items):
    answered = omit_at_random(rng, n, n_items, 0.05)
    answered[: n // 3] = False
    answered[:, :2] = False
    return answered


def omit_by_item(rng, n, n_items):
    return rng.random((n, n_items)) >= np.where(np.arange(n_items) % 7 == 3, 0.7, 0.03)


DESIGNS = (
    draw_balanced_blocks,
    draw_anchor_design,
    draw_leave_one_block_out,
    draw_short_and_long_forms,
    draw_multistage,
    draw_random_subsets,
    draw_embedded_pretest,
    draw_adaptive,
    draw_variable_length_adaptive,
)
OMISSIONS = (
    omit_rarely,
    omit_at_random,
    omit_nearly_half,
    omit_by_person,
    omit_by_difficulty,
    omit_not_reached,
    omit_not_reached_and_random,
    omit_whole_rows_and_columns,
    omit_by_item,
)
