import pyirtq


def make_calls(rng, sample):
    return {
        "compare": {"result": pyirtq.ctt(pyirtq.load_lsat6()), "saved": "saved.rds"},
        "meanAgree": {"dat": sample.mixed_scores[:, :3], "tolerance": 1},
        "meanKappa": {"dat": sample.mixed_scores[:, :3], "weight": "equal"},
        "rbeta": {"n": 3, "shape1": 5, "shape2": 16},
        "rlnorm": {"n": 3},
        "rlogis": {"n": 3},
        "rbinom": {"n": 3, "size": 5, "prob": 0.4},
        "rnorm": {"n": 3},
        "runif": {"n": 3},
        "sample": {"x": [4, 5, 6], "size": 2},
        "set_seed": {"seed": 1},
    }
