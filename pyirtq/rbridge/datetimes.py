"""Conversion between R's Date, POSIXct and POSIXlt and pandas' datetimes.

A datetime without a time zone corresponds to R's zone "UTC", as in haven and readr.
"""

from collections.abc import Mapping
from datetime import tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from pyirtq.core.types import Array, Floats

SECONDS_PER_DAY = 86_400


def decode_seconds(seconds: Array, zone_name: str) -> pd.DatetimeIndex:
    """Return the datetimes at `seconds` since 1970. As in R, the zone "" is the local one."""
    microseconds = np.round(np.where(np.isfinite(seconds), seconds, np.nan) * 1e6)
    times = pd.DatetimeIndex(microseconds.astype("datetime64[us]"))
    if zone_name == "UTC":
        return times
    times = times.tz_localize("UTC")
    if not zone_name:
        return times.tz_convert("tzlocal()").tz_localize(None)
    return times.tz_convert(_find_zone(zone_name) or "UTC")


def decode_calendar_fields(fields: Mapping[str, Array], zone_name: str) -> pd.DatetimeIndex:
    """Return the datetimes that the `fields` of a POSIXlt describe."""
    months = ((fields["year"] - 70) * 12.0 + fields["mon"]).astype("datetime64[M]")
    days = (months - np.datetime64(0, "D")) / np.timedelta64(1, "D") + fields["mday"] - 1
    seconds = days * SECONDS_PER_DAY + fields["hour"] * 3600 + fields["min"] * 60 + fields["sec"]
    times = decode_seconds(seconds, "UTC")
    is_daylight_saving = np.resize(fields["isdst"] > 0, len(times))
    zone = None if zone_name == "UTC" else _find_zone(zone_name)
    return times.tz_localize(zone, ambiguous=is_daylight_saving, nonexistent="shift_forward")


def encode_datetimes(values: Any) -> tuple[Floats, str | None]:
    """Return days since 1970 and None for plain dates, otherwise seconds and the zone's name."""
    if isinstance(values.dtype, np.dtype) and values.dtype == object:
        is_aware = any(getattr(value, "tzinfo", None) for value in values)
        values = pd.to_datetime(values, utc=is_aware)
    times = pd.DatetimeIndex(values)
    utc_times = times.tz_convert(None) if times.tz else times
    seconds = (utc_times.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    if not times.tz and not (seconds % SECONDS_PER_DAY > 0).any():
        return seconds / SECONDS_PER_DAY, None
    return seconds, getattr(times.tz, "key", "UTC")


def _find_zone(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name)
    except LookupError, ValueError, OSError:
        return None
