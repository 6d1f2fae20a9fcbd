"""CATSIB's statistic: the weighted difference in proportions correct within bins."""

import numpy as np

from pyirtq.dif.bins import BinCounts
from pyirtq.dif.groups import FOCAL, REFERENCE


class BetaStatistics:
    """The difference in proportions correct: (J, B) by bin, and (J,) weighted over the bins."""

    def __init__(self, bins: BinCounts, weighting_groups: list[int]) -> None:
        self.bins = bins
        self.proportion = bins.n_correct / bins.n
        self.variance = bins.n_correct * (bins.n - bins.n_correct) / (bins.n * (bins.n - 1))
        size = bins.n[:, weighting_groups].sum(axis=1)
        self.weight = size / size.sum(axis=1, keepdims=True)
        self.bin_beta = self.weight * (self.proportion[:, REFERENCE] - self.proportion[:, FOCAL])
        self.bin_variance = self.weight**2 * (self.variance / bins.n).sum(axis=1)

        self.beta, self.beta_variance = (
            np.where(size.any(axis=1), terms.sum(axis=1, where=size > 0), np.nan)
            for terms in (self.bin_beta, self.bin_variance)
        )
        self.se = np.sqrt(self.beta_variance)
        self.z = self.beta / self.se
