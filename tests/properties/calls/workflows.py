import pandas as pd

import pyirtq


def make_calls(rng, sample):
    scores = pd.DataFrame(sample.binary_scores).set_axis(sample.binary_items["id"], axis=1)
    exam = pyirtq.read_exam(scores)
    return {
        "analyze_population": {"exam": exam, "cuts": [0], "n_draws": 2},
        "link_forms": {"new": sample.binary_items, "base": sample.binary_items},
    }
