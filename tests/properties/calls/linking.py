def make_calls(rng, sample):
    x = sample.mixed_items
    return {
        "equate_observed_score": {"new": x[:6], "base": x},
        "equate_true_score": {"new": x[:6], "base": x},
        "link": {"new": x.assign(**{"par.1": x["par.1"] * 1.1}), "base": x},
    }
