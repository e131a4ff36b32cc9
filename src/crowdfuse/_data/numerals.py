"""The one parser of numbers in cells."""

from __future__ import annotations

from contextlib import suppress
from typing import Literal

import numpy as np

from .._base.lazy import pa, pc
from .._base.types import Floats, Mask
from .columns import as_text, is_text
from .spelling import GAP_MARKERS

# None where nothing shows which it is. "grouped" is a decimal comma with points for thousands, and
# "mixed" a decimal comma where nothing shows what the point in 1.200 means.
Comma = Literal["decimal", "grouped", "mixed", "thousands"] | None
TWO_READINGS = (
    "may have a decimal comma or point, or one for thousands. Write the column with decimal points"
    " and no mark for thousands"
)

_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)$"
_DECIMAL = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d*)?$"  # in India, 1,20,000
_POINTS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"
_GAPS = ("", "none", *(marker.lower() for marker in GAP_MARKERS))


def numbers_in(values: pa.Array, comma: Comma = None) -> Floats:
    """NaN for what is no number. A cell with a comma is one only if `comma` says what that means."""
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        return _floats(values)
    text = as_text(values)
    if comma == "mixed":
        text = pc.if_else(has_two_readings(text, "."), None, text)
    elif comma == "grouped":
        text = pc.utf8_trim_whitespace(text)
        text = pc.if_else(_matches(text, _POINTS), pc.replace_substring(text, ".", ""), text)
    with suppress(pa.ArrowInvalid):
        _floats(text[:100])  # a failure costs as much as the whole
        return _floats(text)
    text = pc.utf8_trim_whitespace(text)
    if comma:
        pattern, group = (_THOUSANDS, ",") if comma == "thousands" else (_DECIMAL, ".")
        plain = pc.replace_substring(pc.replace_substring(text, group, ""), ",", ".")
        text = pc.if_else(pc.match_substring_regex(text, pattern), plain, text)
    return _floats(pc.if_else(pc.match_substring_regex(text, _PLAIN), text, None))


def comma_in(values: pa.Array) -> Comma:
    """What the commas in a column mean. 20,1 and 1,200.5 show it, and so does 950 beside 1,200."""
    if not is_text(values) or not pc.any(pc.match_substring(as_text(values), ",")).as_py():
        return None
    unsure = has_two_readings(values)
    sure = pc.utf8_trim_whitespace(as_text(values).filter(~unsure))
    if _matches(sure, _DECIMAL).any():
        return _beside_decimal_commas(sure)
    if _matches(sure, _THOUSANDS).any():
        return "thousands"
    plain = np.abs(numbers_in(sure))
    if not unsure.any() or np.isnan(plain).all():
        return None
    # Small neighbours show nothing, as a count of 1,200 may stand among counts of 2 and 5.
    found = comma_by_size(numbers_in(values.filter(unsure), "decimal"), np.nanmedian(plain))
    return found if found == "thousands" else None


def _beside_decimal_commas(text: pa.Array) -> Comma:
    """1.200,5 shows that the point in 1.190 marks thousands, and so does 950,5. 1.19 shows otherwise."""
    unsure = has_two_readings(text, ".")
    sure = text.filter(~unsure)
    groups, decimals = _matches(sure, _POINTS).any(), _matches(sure, r"^[-+]?\d*\.\d+$").any()
    if groups:
        return "mixed" if decimals else "grouped"
    if decimals or not unsure.any():
        return "decimal"
    usual = np.nanmedian(np.abs(numbers_in(sure, "decimal")))
    by_size = comma_by_size(numbers_in(text.filter(unsure)), usual)
    return "grouped" if by_size == "thousands" else "mixed"


def comma_by_size(small: Floats, expected: Floats) -> Comma:
    """Whether cells that are `small` with a decimal comma are near the `expected` numbers that way,
    or a thousand times as large. Near is within a factor of 10."""
    ratio = np.abs(expected / small)
    if np.isnan(ratio).all():
        return None
    usual = np.nanmedian(ratio)
    return "decimal" if usual < 10 else "thousands" if usual > 100 else None


def has_two_readings(values: pa.Array, mark: str = ",") -> Mask:
    """Cells such as 1,200, whose mark may come before decimals or after thousands."""
    if not is_text(values):
        return np.zeros(len(values), bool)
    return _matches(as_text(values), rf"^\s*[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}\s*$")


def not_numbers(values: pa.Array, numbers: Floats) -> Mask:
    """The cells that gave NaN, but are neither blank nor a marker such as NA."""
    bad = np.isnan(numbers)
    if bad.any():
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(values.filter(bad)))).fill_null("")
        bad[bad.copy()] = ~pc.is_in(cells, pa.array(_GAPS)).to_numpy(zero_copy_only=False)
    return bad


def _matches(text: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def _floats(values: pa.Array) -> Floats:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
