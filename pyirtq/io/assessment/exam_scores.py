"""An exam's item scores: the key, the scale and the omission rule applied to its responses."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyirtq.classical.answers import INVALID, parse_choices
from pyirtq.core.types import Bools
from pyirtq.io.assessment.missingness import EMPTY_LABEL
from pyirtq.io.assessment.recoding import ScoreScale


@dataclass(frozen=True, eq=False)
class ScoringRules:
    """What turns responses into scores."""

    key: pd.Series[str] | None
    missing: list[str]
    scale: ScoreScale
    omitted: str | None

    def keeps_responses(self, responses: pd.DataFrame, omitted_mask: Bools | None) -> bool:
        """Return whether `responses` are the scores, apart from their `missing` codes."""
        is_rescaled = self.scale.min_score or self.scale.max_scores
        has_zeros = self.omitted == "wrong" and omitted_mask is not None
        is_numeric = all(map(pd.api.types.is_numeric_dtype, responses.dtypes))
        return self.key is None and is_numeric and not (is_rescaled or has_zeros)

    def compute_scores(
        self,
        responses: pd.DataFrame,
        omitted_mask: Bools | None,
        not_administered_mask: Bools | None,
    ) -> pd.DataFrame:
        """Return the scores, with NaN for items that were not administered or are skipped."""
        if not self.missing and self.keeps_responses(responses, omitted_mask):
            return responses
        missing = [*self.missing, EMPTY_LABEL]
        if self.key is None:
            scores = np.maximum(self.scale.convert_scores(responses, missing), 0)
        else:
            choices = parse_choices(responses[self.key.index], list(self.key), missing)
            choices.warn_about_invalid(np.count_nonzero(choices.codes == INVALID, axis=0))
            scores = choices.is_correct.view(np.int8)
            if not (is_keyed := responses.columns.isin(self.key.index)).all():
                constructed = self.scale.convert_scores(responses.loc[:, ~is_keyed], missing)
                keyed, scores = scores, np.empty(responses.shape, constructed.dtype, order="F")
                scores[:, is_keyed], scores[:, ~is_keyed] = keyed, np.maximum(constructed, 0)
        skipped_mask = None if self.omitted == "wrong" else omitted_mask
        for mask in (not_administered_mask, skipped_mask):
            if mask is not None:
                scores = np.where(mask, np.float32("nan"), scores)
        return pd.DataFrame(scores, responses.index, responses.columns, copy=False)
