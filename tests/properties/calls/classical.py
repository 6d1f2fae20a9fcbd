import numpy as np
import pandas as pd

import pyirtq


def make_calls(rng, sample):
    binary_scores = sample.binary_scores
    scores = sample.mixed_scores
    answers = np.where(binary_scores, "A", rng.choice(list("BCD"), binary_scores.shape))
    keyed = {"data": pd.DataFrame(answers, dtype=object), "key": ["A"] * 8}
    return {
        "alpha_interval": {"x": scores},
        "check_key": keyed,
        "ctt": {"data": scores},
        "ctt_by_booklet": {"data": scores, "booklet": ["a", "b"] * 60},
        "ctt_distr": {"data": scores},
        "ctt_distr keyed": keyed,
        "freq_score": {"score": scores.sum(axis=1)},
        "load_example_exam": {},
        "load_lsat6": {},
        "load_rating_panel": {},
        "score_resp": keyed,
        "summary": {"object": pyirtq.ctt(scores)},
    }
