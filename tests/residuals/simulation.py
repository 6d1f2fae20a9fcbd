"""Simulated tests with known parameters, for the level and power of DIF and fit tests."""

from types import SimpleNamespace

import numpy as np

from pyirtq.irt.item_table import make_item_table, read_item_table


def draw_items(rng, n_items, model="3PLM"):
    """Return item metadata; `model` "mixed" makes every second item polytomous."""
    cycle = ["3PLM", "GRM", "2PLM", "GPCM"] if model == "mixed" else [model]
    models = np.resize(np.array(cycle, dtype=object), n_items)
    cats = np.where(np.isin(models, ["GRM", "GPCM"]), 4, 2)
    values = np.full((n_items, max(3, cats.max())), np.nan)
    values[:, 0] = 1 if model == "1PLM" else rng.uniform(0.8, 2.2, n_items)
    for row, name, n_categories in zip(values, models, cats, strict=True):
        row[1:n_categories] = rng.uniform(-1.5, 1.5) + 0.8 * (
            np.arange(1, n_categories) - n_categories / 2
        )
        if name == "3PLM":
            row[2] = rng.uniform(0.1, 0.25)
    return make_item_table([f"I{index + 1}" for index in range(n_items)], cats, models, values)


def shift_items(x, indices, shift):
    """Return a copy of `x` in which the items at `indices` are harder by `shift`."""
    shifted = x.copy()
    for index in indices:
        shifted.iloc[index, 4 : 3 + x["cats"].iloc[index]] += shift
    return shifted


def draw_responses(rng, x, theta):
    """Return (N, J) scores at the abilities `theta`."""
    bank = read_item_table(x, 1)
    probabilities = bank.compute_probabilities(theta)
    data = np.empty((len(theta), len(bank)))
    for items in bank.groups:
        cumulative = probabilities[items.rows[:-1]].cumsum(axis=0)
        data[:, items.items] = (cumulative < rng.random(cumulative.shape[1:])).sum(axis=0).T
    return data


def administer_adaptively(rng, x, data, test_length):
    """Keep the responses that an adaptive test selects: one of the most informative at the EAP."""
    bank = read_item_table(x, 1)
    nodes = np.linspace(-4, 4, 33)
    log_prob, information = bank.compute_log_probabilities(nodes), bank.compute_information(nodes)
    persons = np.arange(len(data))
    log_posterior = np.tile(-0.5 * nodes**2, (len(data), 1))
    preference = rng.uniform(0.4, 1, data.shape)
    administered = np.full(data.shape, np.nan)
    for _ in range(test_length):
        weights = np.exp(log_posterior)
        node = np.rint(weights @ np.arange(len(nodes)) / weights.sum(axis=1)).astype(int)
        item = (information.T[node] * preference).argmax(axis=1)
        preference[persons, item] = 0
        administered[persons, item] = scores = data[persons, item]
        log_posterior += log_prob[bank.categories.first[item] + scores.astype(int)]
    return administered


def simulate_groups(
    seed, n_items, group_size, impact, model="3PLM", *, n_groups=2, shift=0, test_length=None
):
    """Simulate groups whose mean abilities span `impact`, with the true abilities as `score`.

    The first item is harder by `shift` for the last group. `test_length` makes the test adaptive.
    """
    rng = np.random.default_rng(seed)
    x, group = draw_items(rng, n_items, model), np.arange(n_groups * group_size) % n_groups
    theta = rng.normal(size=len(group)) - impact * np.linspace(0, 1, n_groups)[group]
    data = draw_responses(rng, x, theta)
    if shift:
        last_group = group == n_groups - 1
        data[last_group] = draw_responses(rng, shift_items(x, [0], shift), theta[last_group])
    if test_length:
        data = administer_adaptively(rng, x, data, test_length)
    return SimpleNamespace(x=x, data=data, group=group, score=theta, se=np.zeros(len(theta)))
