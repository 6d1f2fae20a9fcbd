import pyirtq


def make_calls(rng, sample):
    tested = {"x": sample.mixed_items, "data": sample.mixed_scores}
    group = ["a", "b"] * 60
    fit = pyirtq.est_irt(data=sample.binary_scores, model="1PLM", cats=2, verbose=False)
    return {
        "compare_fits": {"fits": fit, "names": "1PL"},
        "compute_m2": {"fit": fit},
        "compute_mantel_haenszel": {"data": sample.mixed_scores, "group": group, "focal_name": "b"},
        "compute_person_fit": tested | {"score": sample.theta},
        "compute_q3": tested | {"score": sample.theta},
        "compute_reliability": tested | {"scale": (100, 500)},
        "compute_residual_fit": tested | {"group": group},
    }
