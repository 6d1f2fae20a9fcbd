import pyirtq


def make_calls(rng, sample):
    x = sample.mixed_items
    scores = sample.mixed_scores
    theta = sample.theta
    short = {"MaxE": 3, "Quadrature": [15, 4]}
    fit = pyirtq.est_irt(x, scores, **short)
    groups = {"x": [x, x], "data": [scores[:60], scores[60:]], "free_group": 2}
    return {
        "est_irt": {"data": scores, "model": list(x["model"]), "cats": list(x["cats"]), **short},
        "est_irt fixed": {"x": x, "data": scores, "fipc": True, "fix_loc": [1, 2, 3], **short},
        "est_item": {"x": x, "data": scores, "score": theta},
        "est_mg": groups | short,
        "getirt": {"x": fit, "what": "par.est"},
        "shape_df_fipc": {
            "x": x[:2],
            "fix_loc": [1, 3],
            "item_id": "N",
            "cats": 2,
            "model": "2PLM",
        },
        **{generic: {"object": fit} for generic in ("coef", "logLik", "vcov")},
    }
