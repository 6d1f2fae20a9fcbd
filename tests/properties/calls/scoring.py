def make_calls(rng, sample):
    x = sample.mixed_items
    scores = sample.mixed_scores
    tested = {"x": x, "data": scores}
    grid = [-1.0, 0.0, 1.5]
    return {
        **{
            f"est_score {method}": tested | {"method": method}
            for method in ("ML", "MLF", "WL", "MAP", "EAP", "EAP.SUM", "INV.TCC")
        },
        "llike_score": tested | {"theta": grid},
        "score_table": {"x": x, "cuts": [0.0]},
    }
