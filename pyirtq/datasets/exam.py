"""A simulated exam: raw answers, key, groups and panel ratings."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from pyirtq.core.calls import public
from pyirtq.core.checks import make_numbered_names
from pyirtq.core.result import Result
from pyirtq.core.types import Floats
from pyirtq.rcompat.stream import Stream

_EXAMINEE_COUNT, _ITEM_COUNT, _RATER_COUNT = 1200, 30, 8
_OPTIONS = np.array(list("ABCD"))
_LEVELS, _TRUE_CUTS = np.array(["basic", "pass", "merit"]), (-0.6, 0.8)
_MISKEYED_INDEX, _LOW_SLOPE_INDEX, _DIF_INDEX = 8, 14, 19


class ExampleExam(Result):
    """The simulated inputs of a whole analysis.

    Attributes
    ----------
    answers : pandas.DataFrame
        The options that 1,200 examinees chose on 30 items.
    key : pandas.Series
        The keyed option by item.
    group : pandas.Series
        Each examinee's group, A or B.
    ratings : pandas.DataFrame
        The level (basic, pass or merit) that each of 8 simulated raters gave each item.
    """

    answers: pd.DataFrame
    key: pd.Series[str]
    group: pd.Series[str]
    ratings: pd.DataFrame


@public
def load_example_exam() -> ExampleExam:
    """Return a simulated multiple-choice exam with three known defects, identical on every call.

    The key of item Q09 is wrong, Q15 discriminates weakly, and Q20 is harder for group B.

    Returns
    -------
    ExampleExam

    Examples
    --------
    >>> from pyirtq import load_example_exam
    >>> load_example_exam().answers.shape
    (1200, 30)
    """
    # A separate stream leaves the state of `set_seed` unchanged.
    stream = Stream()
    stream.seed(2027)

    def draw_uniform(*shape: int) -> Floats:
        return stream.draw_uniforms(int(np.prod(shape))).reshape(shape)

    ids = [f"Q{number:02d}" for number in range(1, _ITEM_COUNT + 1)]
    slopes, difficulties = 0.9 + draw_uniform(_ITEM_COUNT), np.linspace(-2, 2, _ITEM_COUNT)
    slopes[_LOW_SLOPE_INDEX] = 0.25
    is_focal = draw_uniform(_EXAMINEE_COUNT) < 0.5
    distance = ndtri(draw_uniform(_EXAMINEE_COUNT, 1)) - difficulties
    distance[:, _DIF_INDEX] -= 0.7 * is_focal
    is_correct = draw_uniform(_EXAMINEE_COUNT, _ITEM_COUNT) < expit(slopes * distance)
    key = (4 * draw_uniform(_ITEM_COUNT)).astype(int)
    option_codes = np.where(
        is_correct,
        key,
        (key + 1 + (3 * draw_uniform(_EXAMINEE_COUNT, _ITEM_COUNT)).astype(int)) % 4,
    )
    key[_MISKEYED_INDEX] = (key[_MISKEYED_INDEX] + 1) % 4

    severity, noise = (
        0.2 * ndtri(draw_uniform(_RATER_COUNT)),
        0.5 * ndtri(draw_uniform(_ITEM_COUNT, _RATER_COUNT)),
    )
    levels = _LEVELS[np.digitize(difficulties[:, None] + severity + noise, _TRUE_CUTS)]
    return ExampleExam(
        answers=pd.DataFrame(_OPTIONS[option_codes], columns=ids),
        key=pd.Series(_OPTIONS[key], index=ids, name="key"),
        group=pd.Series(np.where(is_focal, "B", "A").tolist(), name="group"),
        ratings=pd.DataFrame(
            {"item": ids}
            | dict(zip(make_numbered_names("Rater", _RATER_COUNT), levels.T, strict=True))
        ),
    )
