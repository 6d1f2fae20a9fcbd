"""The lines of a program's output file, with parsers whose errors cite the line."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NoReturn, Self

import numpy as np

from pyirtq.core.errors import InputError
from pyirtq.core.messages import MessageLike, format_value
from pyirtq.core.types import Floats, Ints
from pyirtq.io.source import check_input_file, read_text


@dataclass(frozen=True)
class OutputLines:
    """A selection of the lines of a file, with their line numbers."""

    path: Path
    file_format: str
    """The expected format, such as "BILOG-MG .PAR"."""
    texts: Sequence[str]
    line_numbers: Sequence[int]

    @classmethod
    def read(cls, file: object, file_format: str) -> Self:
        """Read all lines of `file`, without trailing blank lines."""
        path = check_input_file(file, "file")
        texts = read_text(path).split("\n")
        while len(texts) > 1 and not texts[-1].strip():
            texts.pop()
        texts[-1] = texts[-1].rstrip()
        return cls(path, file_format, texts, range(1, len(texts) + 1))

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice) -> OutputLines:
        return OutputLines(self.path, self.file_format, self.texts[rows], self.line_numbers[rows])

    def take(self, rows: Sequence[int]) -> OutputLines:
        """Return the lines at the indices `rows`."""
        texts, numbers = [self.texts[row] for row in rows], [self.line_numbers[row] for row in rows]
        return OutputLines(self.path, self.file_format, texts, numbers)

    def drop_blank(self) -> OutputLines:
        """Return the lines that are not blank."""
        if all(self.texts) and not any(map(str.isspace, self.texts)):
            return self
        return self.take([row for row, text in enumerate(self.texts) if text.strip()])

    def raise_error(self, row: int, reason: MessageLike) -> NoReturn:
        """Raise InputError with `reason` for the line at index `row`."""
        raise InputError(
            t"{self.path}, line {self.line_numbers[row]}: {reason}. Check that this is a complete "
            t"{self.file_format} file, and that `type` is right."
        )

    def check_length(self, count: int, expected_content: str) -> None:
        """Raise InputError, naming `expected_content`, if there are fewer than `count` lines."""
        if len(self) < count:
            self.raise_error(-1, f"the file ends here, before {expected_content}")

    def split_pairs(self, start: int) -> tuple[OutputLines, OutputLines]:
        """Return the first and the second lines of the two-line records from index `start` on."""
        records = self[start:].drop_blank()
        if not len(records) or len(records) % 2:
            self.raise_error(-1, "the file ends here, before an examinee's scores")
        return records[0::2], records[1::2]

    def read_strings(self, start: int, width: int) -> list[str]:
        """Return the field of `width` characters at `start` of every line, padded to `width`."""
        return [text[start : start + width].ljust(width) for text in self.texts]

    def read_floats(self, start: int, width: int, field_name: str) -> Floats:
        """Parse the right-aligned number of `width` characters at `start` of every line."""
        end = start + width
        if min(map(len, self.texts)) >= end:
            try:
                return np.fromiter(
                    map(float, map(itemgetter(slice(start, end)), self.texts)), float
                )
            except ValueError:
                pass
        return np.array(
            [self.read_field(row, start, width, field_name) for row in range(len(self))]
        )

    def read_integers(self, start: int, width: int, field_name: str, minimum: int = 0) -> Ints:
        """Parse a fixed-width integer of at least `minimum` from every line."""
        values = self.read_floats(start, width, field_name)
        invalid_mask = ~((values >= minimum) & (values < 10**width) & (values == np.floor(values)))
        if invalid_mask.any():
            row = int(invalid_mask.argmax())
            self.raise_error(row, f"{field_name} is {values[row]:g}, not an integer ≥ {minimum}")
        return values.astype(np.intp)

    def read_field(self, row: int, start: int, width: int, field_name: str) -> float:
        """Parse one fixed-width number. Fortran's overflow marker, all asterisks, is NaN."""
        field = self.texts[row][start : start + width]
        if len(field) < width:
            self.raise_error(
                row, f"the line ends before {field_name} (columns {start + 1}-{start + width})"
            )
        return np.nan if field == "*" * width else self.parse_float(row, field, field_name)

    def parse_float(self, row: int, field: str, field_name: str) -> float:
        """Parse `field` of the line at index `row`."""
        try:
            return float(field)
        except ValueError:
            self.raise_error(row, f"{field_name} is {format_value(field.strip())}, not a number")
