"""The booklet of each examinee, and the items of each booklet.

Shapes: N persons, J items, B booklets. If the booklets are not given, the persons are split
recursively by blocks of missing responses until only scattered omissions remain. The items that
each final group answered are a booklet.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pyirtq.core.checks import check_unique, make_numbered_names, to_str, to_vector
from pyirtq.core.errors import DataWarning, InputError, warn
from pyirtq.core.types import Bools, Ints, VectorLike
from pyirtq.numerics.blocks import map_blocks, split_rows
from pyirtq.responses.missing_blocks import (
    MIN_PERSON_COUNT,
    MIN_PERSON_PROPORTION,
    find_missing_blocks,
)

NO_BOOKLET = -1

_MAX_BOOKLETS = 200
_SAMPLE_SIZE = 4000
_MAX_UNASSIGNED_PROPORTION = 0.1


@dataclass(frozen=True, eq=False)
class Design:
    """Booklets and their examinees. An unanswered item in an examinee's booklet is omitted."""

    labels: list[str]
    """(B,)."""
    item_mask: Bools
    """(B, J) the items of each booklet."""
    booklet: Ints
    """(N,) each person's booklet, or `NO_BOOKLET`."""

    def __iter__(self) -> Iterator[tuple[str, Ints, Ints]]:
        """Yield each booklet's label, with the indices of its persons and of its items."""
        order = np.argsort(self.booklet, kind="stable")
        starts = np.searchsorted(self.booklet[order], np.arange(len(self.labels)))
        person_groups = np.split(order, starts)[1:]
        for label, persons, item_mask in zip(
            self.labels, person_groups, self.item_mask, strict=True
        ):
            yield label, persons, np.flatnonzero(item_mask)


def read_design(answered: Bools, booklet: VectorLike = None) -> Design:
    """Return the design of the (N, J) mask `answered`, from `booklet` or else from the pattern.

    Persons without any answer, and those whose answers fit no booklet, get `NO_BOOKLET`, with
    a warning.
    """
    has_response = np.asarray(answered.any(axis=1))
    if not has_response.any():
        raise InputError(t"`data` holds no response at all; check the codes in `missing`.")
    design = (
        _infer_design(answered, has_response)
        if booklet is None
        else _parse_booklets(answered, has_response, booklet)
    )
    missing_count = int((~has_response).sum())
    unassigned_count = int((design.booklet == NO_BOOKLET).sum()) - missing_count
    for count, reason in (
        (missing_count, "without any response"),
        (unassigned_count, "who fit no booklet"),
    ):
        if count:
            warn(t"{count} examinee(s) {reason} were left out.", DataWarning)
    return design


def _parse_booklets(answered: Bools, has_response: Bools, booklet: VectorLike) -> Design:
    values = to_vector(booklet, "booklet")
    if len(values) != len(answered):
        raise InputError(
            t"`booklet` has {len(values)} values; give one per examinee ({len(answered)})."
        )
    if (is_unlabeled := pd.isna(values) & has_response).any():
        raise InputError(
            t"`booklet` is NA for examinee {is_unlabeled.argmax() + 1}. Give every examinee's "
            t"booklet, or omit `booklet` to infer the booklets from the pattern of responses."
        )
    assignment = np.full(len(values), NO_BOOKLET)
    try:
        assignment[has_response], labels = pd.factorize(values[has_response], sort=True)
    except TypeError:
        raise InputError(t"`booklet` must hold numbers or text, one per examinee.") from None
    names = [to_str(label) for label in labels.tolist()]
    check_unique(names, "booklet")
    groups = Design(names, np.zeros((len(names), 0), dtype=bool), assignment)
    person_groups = [persons for _, persons, _ in groups]
    answer_rates = np.array([answered[persons].mean(axis=0) for persons in person_groups])
    # One mislabelled examinee must not add another booklet's items to this one as omissions.
    is_foreign = (
        (answer_rates > 0)
        & (answer_rates < MIN_PERSON_PROPORTION)
        & (answer_rates.max(axis=0) >= 0.5)
    )
    for name, persons, foreign_items in zip(names, person_groups, is_foreign, strict=True):
        mismatched = persons[answered[np.ix_(persons, foreign_items)].any(axis=1)]
        if len(mismatched) > _MAX_UNASSIGNED_PROPORTION * len(persons):
            raise InputError(
                t"Of the {len(persons)} examinees whose `booklet` is {name!r}, {len(mismatched)} "
                t"answered items of other booklets. Correct `booklet`, or omit it to infer "
                t"the booklets from the pattern of responses."
            )
        assignment[mismatched] = NO_BOOKLET
    return Design(names, (answer_rates > 0) & ~is_foreign, assignment)


def _infer_design(answered: Bools, has_response: Bools) -> Design:
    item_mask = np.empty((0, answered.shape[1]), dtype=bool)
    assignment = np.full(len(answered), NO_BOOKLET)
    unassigned = np.flatnonzero(has_response)
    respondents = answered[unassigned]
    # The first sample finds the common booklets; the unassigned persons then give the rare ones.
    while len(unassigned):
        item_mask = _drop_spurious_booklets(
            respondents, [*item_mask, *_generate_item_sets(_sample_rows(answered[unassigned]))]
        )
        assignment = np.where(has_response, _assign_booklets(answered, item_mask), NO_BOOKLET)
        previous_count = len(unassigned)
        unassigned = np.flatnonzero(has_response & (assignment == NO_BOOKLET))
        if len(unassigned) > previous_count - MIN_PERSON_COUNT or len(item_mask) > _MAX_BOOKLETS:
            break
    design = _number_booklets(item_mask, assignment)
    lengths = design.item_mask.sum(axis=1)
    administered_count = lengths[design.booklet[design.booklet != NO_BOOKLET]].sum()
    if (
        len(item_mask) > _MAX_BOOKLETS
        or len(unassigned) > _MAX_UNASSIGNED_PROPORTION * has_response.sum()
        or np.count_nonzero(answered) < administered_count / 2
    ):
        raise InputError(
            t"The unanswered cells of `data` show no design of up to {_MAX_BOOKLETS} booklets. "
            t"Give each examinee's `booklet`. An adaptive test has none; calibrate it with "
            t"`est_irt` and check its items with `irtfit`."
        )
    return design


def _sample_rows(answered: Bools) -> Bools:
    """Return a sample of the rows of `answered` that does not depend on their order."""
    if len(answered) <= _SAMPLE_SIZE:
        return answered
    packed = np.packbits(answered, axis=1)
    hash_weights = np.random.default_rng(0).integers(2**63, size=packed.shape[1], dtype=np.uint64)
    order = np.argsort(packed @ hash_weights)
    ranks = np.linspace(0, len(order) - 1, _SAMPLE_SIZE).astype(np.intp)
    return np.asarray(answered[order[ranks]])


def _generate_item_sets(answered: Bools) -> Iterator[Bools]:
    """Yield the mask of answered items of each group of persons that cannot be split further."""
    groups = [answered]
    for _ in range(8 * _MAX_BOOKLETS):
        if not groups:
            return
        group = groups.pop()
        items = np.asarray(group.any(axis=0))
        person_mask = _find_split(~group[:, items]) if len(group) > MIN_PERSON_COUNT else None
        if person_mask is None:
            yield items
        else:
            groups += [group[person_mask], group[~person_mask]]


def _find_split(missing_mask: Bools) -> Bools | None:
    """Return a mask of the persons to whom some items were not administered, or None."""
    values = missing_mask.astype(np.float32)
    person_count, missing_count = len(values), values.sum(axis=0)
    both_missing = values.T @ values
    answer_counts = person_count - missing_count
    never_together = both_missing == missing_count[:, None] - answer_counts
    expected_together = never_together * np.outer(answer_counts, answer_counts) / person_count
    if expected_together.max() >= 15:
        item_mask = expected_together[expected_together.max(axis=1).argmax()] >= 7.5
        return np.asarray(missing_mask[:, item_mask].all(axis=1))
    covariance = both_missing - np.outer(missing_count, missing_count) / person_count
    largest = max(
        find_missing_blocks(missing_mask, covariance),
        key=lambda candidate: candidate.area,
        default=None,
    )
    return largest.person_mask if largest else None


def _assign_booklets(answered: Bools, item_mask: Bools) -> Ints:
    """Return the index of the shortest booklet that contains all of each person's answers."""
    if not (len(item_mask) and len(answered)):
        return np.full(len(answered), NO_BOOKLET)
    by_length = np.argsort(item_mask.sum(axis=1), kind="stable")
    outside = (~item_mask[by_length]).T.astype(np.float32)

    def assign_rows(rows: slice) -> Ints:
        fits = answered[rows].astype(np.float32) @ outside == 0
        return np.asarray(np.where(fits.any(axis=1), by_length[fits.argmax(axis=1)], NO_BOOKLET))

    return np.asarray(np.concatenate(map_blocks(assign_rows, split_rows(answered.shape))))


def _drop_spurious_booklets(answered: Bools, candidates: list[Bools]) -> Bools:
    """Return the `candidates` that omissions in other booklets do not explain."""
    item_mask = np.unique(np.array(candidates, dtype=bool).reshape(-1, answered.shape[1]), axis=0)
    assignment = _assign_booklets(answered, item_mask)
    person_groups = [answered[assignment == booklet] for booklet in range(len(item_mask))]
    keep_mask = np.full(len(item_mask), True)
    for booklet in np.argsort([len(persons) for persons in person_groups], kind="stable"):
        keep_mask[booklet] = False
        others = np.flatnonzero(keep_mask)
        fallback = _assign_booklets(person_groups[booklet], item_mask[others])
        fallbacks = {index: others[index] for index in np.unique(fallback) if index != NO_BOOKLET}
        expected_count = sum(
            _estimate_omitter_count(
                person_groups[other][:, item_mask[other] & ~item_mask[booklet]], len(fallback)
            )
            for other in fallbacks.values()
        )
        excess_count = max(np.count_nonzero(fallback == NO_BOOKLET), len(fallback) - expected_count)
        keep_mask[booklet] = excess_count >= min(MIN_PERSON_COUNT, len(answered))
        if not keep_mask[booklet]:
            for index, other in fallbacks.items():
                person_groups[other] = np.concatenate(
                    [person_groups[other], person_groups[booklet][fallback == index]]
                )
    return np.compress(keep_mask, item_mask, axis=0)


def _estimate_omitter_count(answered: Bools, extra_count: int) -> float:
    """Return an upper estimate of how many of `extra_count` persons omitted all the items."""
    person_count = len(answered) + extra_count
    independent_count = person_count * np.prod(1 - answered.sum(axis=0) / person_count)
    answer_rates = answered.sum(axis=1) / max(answered.shape[1], 1)
    habitual_count = (answer_rates < 1).sum() ** 0.5 + 2 * (answer_rates < 0.5).sum()
    return float(MIN_PERSON_PROPORTION * len(answered) + independent_count + habitual_count)


def _number_booklets(item_mask: Bools, assignment: Ints) -> Design:
    """Return the design with booklets numbered from 1 in the order of their items."""
    order = np.lexsort(~item_mask.T[::-1])
    number = np.append(np.argsort(order), NO_BOOKLET)
    return Design(make_numbered_names("", len(item_mask)), item_mask[order], number[assignment])
