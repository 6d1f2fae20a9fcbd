"""The omission rule of an exam, as the workflows enforce and state it."""

from pyirtq.core.errors import InputError
from pyirtq.core.messages import Message, make_hint, to_message
from pyirtq.io.assessment.exam import Exam


def check_omission_rule(exam: Exam) -> None:
    """Raise InputError if `exam` has omissions and no rule for them."""
    if exam.omitted is None and exam.omission_count:
        advice = make_hint(
            "omitted",
            t'Call `read_exam` with omitted="wrong" to score them 0, or with omitted="skip" to '
            t"treat them as missing.",
        )
        raise InputError(
            t"The scores have {exam.omission_count:,} omitted response(s), and the results depend "
            t"on how they count. {advice}"
        )


def describe_omissions(exam: Exam, default_rule: str = "skip") -> list[Message]:
    """Return a note on the number of omissions and their rule, if there are any."""
    if not exam.omission_count:
        return []
    rule = "score 0" if (exam.omitted or default_rule) == "wrong" else "are treated as missing"
    hint = make_hint("override", t"`omitted` overrides this.")
    return [to_message(t"{exam.omission_count:,} omitted response(s) {rule}. {hint}")]
