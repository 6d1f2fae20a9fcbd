def make_calls(rng, sample):
    x = sample.mixed_items
    theta = sample.theta
    return {
        "cac_lee": {"x": x, "cutscore": [3, 7], "theta": theta},
        "cac_rud": {"x": x, "cutscore": [-0.5, 1], "theta": theta},
        "cut_impact": {"x": x, "cuts": [-0.5, 1], "theta": theta},
    }
