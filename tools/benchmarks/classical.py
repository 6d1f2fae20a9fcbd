"""Item analysis, key scoring and classification."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

import pyirtq
from tools.benchmarks import inputs
from tools.benchmarks.jobs import Arguments, Job, PythonPeer, RPeer, Size

TESTS: dict[Size, tuple[int, int]] = {
    "usual": (10_000, 100),
    "large": (100_000, 100),
}
CLASSIFIED: dict[Size, tuple[int, int]] = {
    "usual": (500, 60),
    "large": (5_000, 60),
}
ABILITY_CUTS = [-1.0, 0.0, 1.2]
OPTIONS = np.array([*"ABCD", None], dtype=object)


def prepare_gram_product(arguments: Arguments) -> Callable[[], object]:
    """Return the baseline for `ctt`: the items' cross products in float32, by block."""
    data = arguments["data"]
    blocks = np.array_split(data, max(len(data) // 4096, 1))
    return lambda: sum(chunk.T @ chunk for chunk in (block.astype(np.float32) for block in blocks))


def draw_scores(shape: tuple[int, int], rng: np.random.Generator, models=("3PLM",)) -> Arguments:
    x = inputs.draw_items(rng, shape[1], models)
    return {"data": inputs.draw_responses(rng, x, rng.normal(size=shape[0]))}


def draw_nullable_scores(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    data = inputs.mask_at_random(rng, draw_scores(shape, rng, inputs.MIXED)["data"], 0.001)
    return {"data": pd.DataFrame(data, dtype="Int64").add_prefix("Q")}


def draw_answers(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    key = rng.integers(4, size=shape[1])
    guesses = rng.choice(5, shape, p=[0.24] * 4 + [0.04])
    selected = np.where(draw_scores(shape, rng)["data"], key, guesses)
    data = pd.DataFrame(OPTIONS[selected]).add_prefix("Q").infer_objects()
    return {"data": data, "key": OPTIONS[key].tolist()}


def draw_numeric_answers(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    return {"data": rng.integers(1, 5, shape, dtype=np.int8), "key": rng.integers(1, 5, shape[1])}


def draw_booklets(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    """Draw seven booklets of three blocks each, with random omissions."""
    block = np.arange(shape[1]) * 7 // shape[1]
    item_mask = np.isin((block - rng.integers(7, size=(shape[0], 1))) % 7, (0, 1, 3))
    data = inputs.mask_at_random(rng, draw_scores(shape, rng)["data"], 0.05)
    return {"data": np.where(item_mask, data, np.nan)}


def draw_ctt_result(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    return {"object": pyirtq.ctt(**draw_scores(shape, rng))}


def format_summary(**arguments: object) -> str:
    return str(pyirtq.summary(**arguments))


def draw_totals(shape: tuple[int, int], rng: np.random.Generator) -> Arguments:
    return {"score": rng.binomial(shape[1], rng.beta(4, 3, 10 * shape[0]))}


def draw_classification(
    function: str, shape: tuple[int, int], rng: np.random.Generator
) -> Arguments:
    x = inputs.draw_items(rng, shape[1], inputs.MIXED)
    cuts = "cuts" if function == "cut_impact" else "cutscore"
    arguments = {"x": x, cuts: ABILITY_CUTS, "theta": rng.normal(size=shape[0])}
    return arguments | ({"cut_obs": False} if function == "cac_lee" else {})


def make_item_analysis_jobs(size: Size, shape: tuple[int, int]) -> Iterator[Job]:
    def make_job(
        function: str, draw: Callable[..., Arguments], variant: str = "", **options
    ) -> Job:
        return Job(
            function, size, f"{shape[0]:,} × {shape[1]}", partial(draw, shape), variant, **options
        )

    psych = RPeer("psych", "function(data, ...) psych::alpha(data, warnings = FALSE)")
    yield make_job(
        "ctt", draw_scores, forms_of="data", peers={} if size == "large" else {"psych": psych}
    )
    yield make_job("ctt_distr", draw_scores, "scores", forms_of="data")
    yield make_job("ctt_distr", draw_answers, "letters")
    yield make_job("score_resp", draw_answers, "letters")
    yield make_job("ctt", draw_nullable_scores, "mixed, gaps, nullable frame")
    yield make_job("score_resp", draw_numeric_answers, "numbers", forms_of="data")
    yield make_job("check_key", draw_answers, "letters")
    yield make_job("check_key", draw_numeric_answers, "numbers", forms_of="data")
    yield make_job("ctt_by_booklet", draw_booklets, "found, with omissions", forms_of="data")
    yield make_job(
        "alpha_interval", lambda shape, rng: {"x": draw_scores(shape, rng)["data"]}, forms_of="x"
    )
    yield make_job("summary", draw_ctt_result, "printed", original=False, run=format_summary)
    yield Job("freq_score", size, f"{10 * shape[0]:,} totals", partial(draw_totals, shape))


def make_jobs() -> Iterator[Job]:
    for size, shape in TESTS.items():
        yield from make_item_analysis_jobs(size, shape)
    yield Job(
        "ctt",
        "large",
        "1,000,000 × 100",
        lambda rng: {"data": rng.integers(2, size=(10**6, 100), dtype=np.int8)},
        "beside a Gram product",
        peers={"float32 Gram product": PythonPeer("numpy", prepare_gram_product)},
        original=False,
    )
    for size, shape in CLASSIFIED.items():
        for function in ("cac_lee", "cac_rud", "cut_impact"):
            draw = partial(draw_classification, function, shape)
            yield Job(function, size, f"{shape[0]:,} × {shape[1]}", draw, "mixed")
    for function in ("load_example_exam", "load_lsat6", "load_rating_panel"):
        yield Job(function, "small", "built in", lambda rng: {})
