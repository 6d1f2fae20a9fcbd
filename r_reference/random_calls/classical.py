"""Item analysis and key scoring on small samples, where rounding ties and NAs are frequent."""

import numpy as np
import pandas as pd

from pyirtq.parity.calls import Call
from r_reference.random_calls.drawn import RandomCall, draw_choice, draw_options

OPTIONS = ([1, 2, 3, 4], ["1", "02", "3.0", "10"], [*"AbCd"], ["가", "나", "(c)", "D1"])
INVALID_ANSWERS = ("", " ", None, "1,2", "A,C", " b ", "7", "x", "-1", "1e0", "?")


def draw_call(rng: np.random.Generator) -> RandomCall:
    shape = draw_choice(rng, 2, 5, 8, 16, 20, 40, 80, 400), int(rng.integers(1, 9))
    function, arguments = draw_choice(
        rng,
        _draw_ctt,
        _draw_ctt,
        _draw_freq_score,
        _draw_score_resp,
        _draw_keyed_distr,
        _draw_scored_distr,
    )(rng, shape)
    return RandomCall(Call(function, (), arguments))


def _draw_points(rng, shape, cats):
    logits = draw_choice(rng, 0, 1, 3) * rng.normal(size=(shape[0], 1)) + rng.normal(
        0, 1.5, shape[1]
    )
    return rng.binomial(cats - 1, 1 / (1 + np.exp(-logits)))


def _draw_scores(rng, shape):
    cats = rng.integers(2, draw_choice(rng, 3, 4, 8), shape[1])
    code = draw_options(rng, missing=draw_choice(rng, -9, 99, 9))
    missing_mask = rng.random(shape) < draw_choice(rng, 0, 0, 0.03)
    data = np.where(missing_mask, code.get("missing", np.nan), _draw_points(rng, shape, cats))
    frame = pd.DataFrame(data).add_prefix("q")
    forms = [data, frame, frame.astype("Int64"), frame.astype("Int64").clip(upper=1) == 1]
    options = draw_options(
        rng,
        item_id=draw_choice(rng, list("abcdefgh"), list(range(11, 19)))[: shape[1]],
        cats=cats + rng.integers(draw_choice(rng, 0, 0, -1), 2, shape[1]),
        correct=True,
    )
    return {"data": draw_choice(rng, *forms), **code, **options}


def _draw_ctt(rng, shape):
    bounds = np.sort(rng.integers(0, 11, 2)) / 10
    options = draw_options(rng, flag=False, crit_p=bounds, crit_dis=rng.integers(-2, 7) / 10)
    return "ctt", _draw_scores(rng, shape) | options


def _draw_freq_score(rng, shape):
    score = rng.integers(draw_choice(rng, 0, -3), 3 * shape[1], shape[0]).astype(float)
    score[rng.random(shape[0]) < draw_choice(rng, 0, 0.2)] = draw_choice(
        rng, np.nan, 1 + 1e-10, 0.5
    )
    text = [None if np.isnan(value) else f"{value:g}" for value in score]
    forms = score, text, pd.Categorical(text), score > 1
    return "freq_score", {
        "score": draw_choice(rng, *forms),
        **draw_options(rng, missing=draw_choice(rng, 2, "1")),
    }


def _draw_answers(rng, shape, options):
    key = rng.choice(np.array(options, dtype=object), shape[1])
    guesses = rng.choice(np.array(options, dtype=object), shape)
    values = np.where(_draw_points(rng, shape, 2), key, guesses)
    code = draw_options(rng, missing=draw_choice(rng, 9, "9", "-", " X"))
    if rng.random() < 0.6:
        invalid = np.array([*INVALID_ANSWERS, *code.values()], dtype=object)
        values = np.where(rng.random(shape) < 0.1, rng.choice(invalid, shape), values)
        values = pd.DataFrame(values).map(str, na_action="ignore").to_numpy()
    frame = pd.DataFrame(values).add_prefix("q").infer_objects()
    table = pd.DataFrame({"item": np.arange(shape[1]) + 1, "key": key.tolist()})
    return {
        "data": draw_choice(rng, frame, frame.astype("category"), frame.to_numpy()),
        "key": draw_choice(rng, key.tolist(), table.sample(frac=1, random_state=rng)),
        **code,
    }


def _draw_score_resp(rng, shape):
    return "score_resp", _draw_answers(
        rng, shape, draw_choice(rng, *OPTIONS, OPTIONS[1] + OPTIONS[2])
    )


def _draw_total(rng, n_persons):
    return draw_choice(rng, rng.normal(size=n_persons), rng.integers(4, size=n_persons))


def _draw_keyed_distr(rng, shape):
    options = draw_choice(rng, *OPTIONS, OPTIONS[2] + OPTIONS[3])
    return "ctt_distr", _draw_answers(rng, shape, options) | draw_options(
        rng,
        item_id=list("abcdefgh")[: shape[1]],
        opt=[*options[::-1], draw_choice(rng, *options, type(options[0])(5))],
        total=_draw_total(rng, shape[0]),
        correct=True,
        crit_distractor=rng.integers(-3, 3) / 10,
    )


def _draw_scored_distr(rng, shape):
    return "ctt_distr", _draw_scores(rng, shape) | draw_options(
        rng, total=_draw_total(rng, shape[0]), opt=[1]
    )
