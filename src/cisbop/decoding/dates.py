"""When a picture was taken, from the ways in which that is written down.

Each function gives ISO text such as ``2019-07-21T10:15:00`` or ``2019-07-21``, or else None.
"""

import json
import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from cisbop.text import decode_text

_EPOCH = datetime(1970, 1, 1)
# An unset clock stands at the epoch, which falls on one of these days in every time zone.
_UNSET_DAYS = {date(1969, 12, 31), date(1970, 1, 1)}

_TAG = re.compile(r"(\d{4})(?:\D(\d\d)(?:\D(\d\d)(?:\D(\d\d)\D(\d\d)(?:[:.](\d\d))?)?)?|\s*$)")
_IPTC = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)|T?$)")
_WIDEST_OFFSET = timedelta(hours=14)

_YEAR, _MONTH, _DAY = r"(?P<year>(?:19|20)\d\d)", r"(?P<month>\d\d)", r"(?P<day>\d\d)"
_TIME = (
    r"(?:[ _T-]?| \w{1,3} )(?P<hour>\d\d|\d(?=\.))(?P<mark>[.:_-]?)(?P<minute>\d\d)(?P=mark)"
    r"(?P<second>\d\d)(?:\d{3})?(?:\s?(?P<half>[AP])M)?"
)
_PHONE_WORDS = "img|image|photo|pic|pxl|wp|dsc|pano|vid|scan|screenshot"
_NAMES = [
    # WhatsApp Image 2019-07-21 at 10.15.00, signal-2019-07-21-101500
    rf"(?<!\d){_YEAR}(?P<dash>[._-]){_MONTH}(?P=dash){_DAY}(?:{_TIME})?(?!\d)",
    # PXL_20190721_101500123, IMG20190721101500
    rf"(?<![a-z\d])[a-z]*{_YEAR}{_MONTH}{_DAY}{_TIME}(?!\d)",
    # IMG-20190721-WA0026. After any other word, eight digits may well be a serial number.
    rf"(?:^|(?:{_PHONE_WORDS})[ _-]?){_YEAR}{_MONTH}{_DAY}(?![a-z\d])",
    # Telegram's exports: photo_12@21-07-2019_10-15-00
    rf"@{_DAY}-{_MONTH}-{_YEAR}{_TIME}",
]
# Facebook and WeChat count milliseconds from the epoch.
_COUNTED_NAME = r"(?:FB_IMG_|mmexport|wx_camera_)(1\d{9})\d{3}(?!\d)"


def date_in_tag(tag: object) -> str | None:
    """From EXIF, XMP, IPTC or a PNG's text. A year or a month alone stands for its first day."""
    text = str(tag).strip()
    if found := _TAG.match(text) or _IPTC.match(text):
        year, month, day, *time = found.groups()
        return _iso(year, None if month == "00" else month, None if day == "00" else day, *time)
    if re.search("[A-Za-z]{3}", text):  # As in e-mail, which PNG recommends.
        from email.utils import parsedate_to_datetime

        with suppress(ValueError, OverflowError):
            return date_in_tag(parsedate_to_datetime(text).replace(tzinfo=None))
    return None


def in_some_time_zone(utc: str, local: str) -> bool:
    """Whether a clock's time may be the same moment as one in UTC."""
    return abs(datetime.fromisoformat(utc) - datetime.fromisoformat(local)) <= _WIDEST_OFFSET


def date_in_takeout(sidecar: bytes) -> str | None:
    """From a Google Takeout sidecar, which names no time zone, so the time is UTC."""
    with suppress(ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return _after_epoch(json.loads(decode_text(sidecar))["photoTakenTime"]["timestamp"])
    return None


def date_in_name(name: str) -> str | None:
    """From a file's name, as phones and messengers write it. A date in the future is none."""
    dates = [_matched(found) for form in _NAMES for found in re.finditer(form, name, re.I)]
    dates += map(_after_epoch, re.findall(_COUNTED_NAME, name))
    latest = (datetime.now() + timedelta(days=1)).isoformat()
    return next((found for found in dates if found and found <= latest), None)


def _matched(found: re.Match[str]) -> str | None:
    day = found.group("year", "month", "day")
    hour, minute, second, half = map(found.groupdict().get, ("hour", "minute", "second", "half"))
    if hour and half:
        hour = str(int(hour) % 12 + 12 * (half.upper() == "P"))
    return _iso(*day, hour, minute, second) or _iso(*day)


def _after_epoch(seconds: str) -> str | None:
    return date_in_tag(_EPOCH + timedelta(seconds=int(seconds)))


def _iso(year: str, month: str | None, day: str | None, *time: str | None) -> str | None:
    with suppress(ValueError):
        hour, minute, second = (int(part or 0) for part in time or (None,) * 3)
        moment = datetime(int(year), int(month or 1), int(day or 1), hour, minute, second)
        if not day or moment.date() not in _UNSET_DAYS:
            return (moment if any(time) else moment.date()).isoformat()
    return None
