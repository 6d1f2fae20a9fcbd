def make_calls(rng, sample):
    x = sample.mixed_items
    scores = sample.mixed_scores
    theta = sample.theta
    tested = {"x": x, "data": scores}
    return {
        "irtfit": tested | {"score": theta},
        "sx2_by_booklet": tested | {"booklet": ["a", "b"] * 60},
        "sx2_fit": tested,
    }
