import pandas as pd

import pyirtq


def make_calls(rng, sample):
    scores = pd.DataFrame(sample.binary_scores).set_axis(sample.binary_items["id"], axis=1)
    exam = pyirtq.read_exam(scores)
    return {
        "analyze_exam": {"exam": exam, "model": "2PLM"},
        "analyze_items": {"exam": exam},
        "calibrate_exam": {"exam": exam},
        "compute_cuts": {"ratings": pyirtq.load_rating_panel()},
        "read_exam": {"path": scores},
        "read_items": {"path": sample.mixed_items},
        "read_key": {"path": pd.Series({"q1": "A", "q2": "C", "q3": "A"})},
        "read_ratings": {"path": pyirtq.load_rating_panel()},
        "report": {"results": pyirtq.ctt(pyirtq.load_lsat6()), "path": "report.html"},
        "score_exam": {"exam": exam, "items": sample.binary_items},
    }
