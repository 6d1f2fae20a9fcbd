import contextlib
import pickle
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyirtq import InputError, bring_bilog, bring_flexmirt, bring_parscale, est_score, prm
from tests.io.helpers import FIELD_FILES, SAMPLES, draw_corrupted, write_file

READERS = {
    "mixed-prm.txt": lambda file: bring_flexmirt(file),
    "two-factors-prm.txt": lambda file: bring_flexmirt(file, rePar=False, rePar_gpc=False),
    "eap-sco.txt": lambda file: bring_flexmirt(file, "sco"),
    "map-sco.txt": lambda file: bring_flexmirt(file, "sco"),
    "imputed-sco.txt": lambda file: bring_flexmirt(file, "sco"),
    "bilog.PAR": bring_bilog,
    "bilog.SCO": lambda file: bring_bilog(file, "sco"),
    "parscale-graded.PAR": bring_parscale,
    "parscale-credit.PAR": bring_parscale,
    "parscale.SCO": lambda file: bring_parscale(file, "sco"),
}
for_each_reader = pytest.mark.parametrize("name", READERS)


@for_each_reader
@pytest.mark.parametrize(
    ("line_end", "encoding"),
    [("\r\n", "cp1252"), ("\r", "utf-8-sig"), ("   \n", "utf-16"), ("\t\r\n", "utf-8")],
)
def test_line_ends_trailing_blanks_and_encoding_dont_matter(tmp_path, name, line_end, encoding):
    text = (SAMPLES / name).read_text().replace("\n", line_end) + line_end * 2
    actual = READERS[name](write_file(tmp_path, text, encoding=encoding))
    assert str(pickle.loads(pickle.dumps(actual))) == str(READERS[name](SAMPLES / name))


@for_each_reader
def test_truncated_file_is_refused_with_the_line(tmp_path, name):
    lines = (SAMPLES / name).read_text().splitlines()
    text = "\n".join([*lines[:-1], lines[-1][: len(lines[-1]) // 2]])
    with pytest.raises(InputError, match=f"line {len(lines)}:"):
        READERS[name](write_file(tmp_path, text))


@pytest.mark.parametrize("name", ["mixed-prm.txt", "bilog.PAR", "bilog.SCO", "parscale-credit.PAR"])
def test_missing_last_line_is_detected(tmp_path, name):
    lines = (SAMPLES / name).read_text().splitlines()[:-1]
    with pytest.raises(InputError, match=f"line {len(lines)}:"):
        READERS[name](write_file(tmp_path, "\n".join(lines)))


def test_scores_that_end_within_a_number_are_refused(tmp_path):
    with pytest.raises(InputError, match="line 5: the file ends within a number"):
        bring_flexmirt(write_file(tmp_path, (SAMPLES / "eap-sco.txt").read_text()[:-4]), "sco")


@for_each_reader
def test_another_programs_file_is_refused_with_a_line(name):
    def get_format(file):
        return re.sub(r".*-(?=prm|sco)|-[a-z]+(?=.PAR)", "", file)

    for other in (other for other in READERS if get_format(other) != get_format(name)):
        with pytest.raises(InputError, match=r"line \d+"):
            READERS[name](SAMPLES / other)


@for_each_reader
@given(data=st.data())
def test_any_corruption_gives_a_result_or_an_input_error(tmp_path_factory, name, data):
    content = data.draw(draw_corrupted((SAMPLES / name).read_bytes()))
    with contextlib.suppress(InputError):
        assert len(READERS[name](write_file(tmp_path_factory.getbasetemp(), content)))


@pytest.mark.parametrize("file", [None, 3, "", "no-such-file", "~nobody-of-this-name", SAMPLES])
def test_invalid_path_is_refused(file):
    with pytest.raises(InputError, match="path"):
        bring_bilog(file)


def test_gpcm_steps_give_the_nominal_models_probabilities():
    items = bring_flexmirt(SAMPLES / "mixed-prm.txt")["Group1"].par
    category = np.arange(3)
    intercepts = -0.75 * category + 1.5 * np.sin(np.pi * category / 2)
    weights = np.exp(1.5 * category * 0.3 + intercepts)
    a, *steps = items.loc["steps3"].dropna()
    actual = prm(0.3, a, steps, pr_model="GPCM")
    np.testing.assert_allclose(np.ravel(actual), weights / weights.sum())


def test_other_contrasts_are_not_converted_as_if_they_were_trend(tmp_path):
    text = "1 q 1 1 3 3 0 1 0 1.5 1 0.2 0.4\n0 All 1 1 0 0 1".replace(" ", "\t")
    with pytest.raises(InputError, match=r"line 1: item 'q' .* rePar_gpc=False"):
        bring_flexmirt(write_file(tmp_path, text))


def test_map_scores_of_two_factors_are_not_taken_for_imputations():
    groups = bring_flexmirt(SAMPLES / "two-factors-map-sco.txt", "sco", n_factor=2)
    assert list(groups) == ["Group1"]
    assert groups["Group1"].theta.to_numpy().tolist() == [[0.5, -0.2], [-0.8, 0.65]]


def test_parameter_file_with_item_lines_only():
    group = bring_flexmirt(FIELD_FILES / "items_only-prm.txt")["Group1"]
    assert group.model.tolist() == ["GRM"] * 3
    assert group.par.iloc[0].tolist() == [1, -1.5, 0.5]
    assert group.mean is group.cov is None


def test_unconverted_intercepts_are_refused_as_item_metadata():
    items = bring_flexmirt(FIELD_FILES / "two_pl-prm.txt", rePar=False)["Group1"].full_df
    with pytest.raises(InputError, match="intercepts"):
        est_score(items, [[1, 0, 1]], method="EAP")


def test_bilog_ids_keep_their_zeros():
    ids = bring_bilog(SAMPLES / "bilog-numbered.PAR").full_df["id"]
    assert ids.tolist() == ["0001", "0002", "0010"]


def test_parscale_pads_items_with_fewer_categories():
    actual = bring_parscale(SAMPLES / "parscale-uneven.PAR").par.to_numpy()
    np.testing.assert_allclose(actual[:2], [[1.5, -0.4, 0.8, np.nan], [1.25, -0.5, 0.25, 1.75]])


def test_parscale_block_sizes_may_fill_several_lines(tmp_path):
    block = "BLOCK       2{:04d}" + "   1.00000" * 6 + "\n" + "   0.00000   0.00000\n" * 2
    sizes = "    1" * 30 + "\n\n" + "    1" * 30
    blocks = "".join(map(block.format, range(60)))
    text = f"\n\nSCALE      60   60    3    0    1\n{sizes}\nGROUP 01\n{blocks}"
    assert bring_parscale(write_file(tmp_path, text)).id[-1] == "0059"


def test_number_too_wide_for_its_field_is_missing(tmp_path):
    text = (SAMPLES / "bilog.SCO").read_text().replace("    0.350000", "*" * 12)
    np.testing.assert_array_equal(
        bring_bilog(write_file(tmp_path, text), "SCO")["2"].se, [np.nan, 0.3]
    )
