"""Simulated studies, and the tests computed per person from their definitions."""

import numpy as np
from scipy.linalg import block_diag

import pyirtq
from r_reference.inputs.dif import simulate_study

TWO_GROUP_METHODS = ("rdif", "crdif", "ripd", "catsib")
SCORING_METHODS = (*TWO_GROUP_METHODS, "grdif")


def make_seeded_study(*args, seed=1, **options):
    pyirtq.set_seed(seed)
    return simulate_study(*args, **options)


def run_analysis(name, sample, **options):
    """Call any of the six functions on a study, with its abilities unless `options` differ."""
    arguments = {"x": sample.x, "data": sample.data}
    if name == "pcd2":
        arguments["crit_val"] = 0.01
    else:
        focal = sorted(set(sample.group) - {0}) if name == "grdif" else 1
        arguments |= {"score": sample.score, "group": sample.group, "focal_name": focal}
    if name == "catsib":
        arguments["se"] = sample.se
    return getattr(pyirtq, name)(**arguments | options)


def get_table(result, stage="no_purify"):
    return result[stage][f"{result.subject}_stat"]


def compute_group_deviation(prob, scores, by_category):
    """Return one group's centred mean (raw, squared) residuals, and their covariance."""
    cats = prob.shape[1]
    values = np.eye(cats) if by_category else np.arange(cats)[:, None]
    deviation, covariance = 0, 0
    for p, score in zip(prob, scores, strict=True):
        residuals = values - p @ values
        outcomes = np.hstack([residuals, residuals**2])
        deviation += outcomes[int(score)] - p @ outcomes
        covariance += np.cov(outcomes.T, aweights=p, bias=True)
    return deviation / len(prob), covariance / len(prob) ** 2


def compute_joint_test(sample, item, by_category=False):
    """Return the joint statistic of all groups' contrasts with group 0, and its rank."""
    prob = np.asarray(
        pyirtq.traceline(sample.x.iloc[[item]], sample.score).prob_cats[sample.x["id"][item]]
    )
    answered = ~np.isnan(sample.data[:, item])
    members = [answered & (sample.group == code) for code in np.unique(sample.group)]
    by_group = [
        compute_group_deviation(prob[rows], sample.data[rows, item], by_category)
        for rows in members
    ]
    deviations, covariances = zip(*by_group, strict=True)
    n_focal = len(by_group) - 1
    contrast = np.kron(np.c_[-np.ones(n_focal), np.eye(n_focal)], np.eye(len(deviations[0])))
    difference = contrast @ np.concatenate(deviations)
    covariance = contrast @ block_diag(*covariances) @ contrast.T
    inverse = np.linalg.pinv(covariance, rcond=1e-12, hermitian=True)
    return difference @ inverse @ difference, np.linalg.matrix_rank(covariance, rtol=1e-12)
