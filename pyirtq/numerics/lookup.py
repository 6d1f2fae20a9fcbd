"""Table lookup by small integer codes."""

import numpy as np

from pyirtq.core.types import Array, Ints

_BYTE_VALUES = np.arange(256, dtype=np.uint8)


def take_by_code(table: Array, codes: Ints) -> Array:
    """Return `table.take(codes)` for a vector of valid `codes`.

    NumPy first widens the codes to 8 bytes, which makes it several times slower than a
    translation of bytes.
    """
    if table.itemsize > 1 or codes.itemsize > 1:
        return table.take(codes)
    translation = table.take(_BYTE_VALUES.view(codes.dtype), mode="wrap")
    return np.frombuffer(bytearray(codes.data).translate(translation.tobytes()), table.dtype)
