"""The pictures of the pages on model checks and on Mantel-Haenszel DIF."""

from plotnine import ggplot

import pyirtq


def make_pictures() -> dict[str, ggplot]:
    exam = pyirtq.load_example_exam()
    scores = (exam.answers == exam.key).astype(int)
    dif = pyirtq.compute_mantel_haenszel(scores, exam.group, "B", purify=True)
    scores = scores.drop(columns="Q09")
    fit = pyirtq.est_irt(data=scores, model="2PLM", cats=2, item_id=scores.columns, verbose=False)
    rasch = pyirtq.est_irt(data=scores, model="1PLM", cats=2, item_id=scores.columns, verbose=False)
    misfit = pyirtq.compute_residual_fit(rasch, group=exam.group)
    # A third of the examinees repeat their score on Q12 in Q13.
    scores.loc[:400, "Q13"] = scores.loc[:400, "Q12"]
    return {
        "mantel-haenszel": dif.plot(),
        "residual-fit": pyirtq.plot(misfit),
        "person-fit": pyirtq.plot(pyirtq.compute_person_fit(fit)),
        "q3": pyirtq.compute_q3(fit.par_est, scores).plot(),
        "reliability": pyirtq.compute_reliability(fit, scale=(100, 500)).plot(),
    }
