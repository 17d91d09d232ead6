import math

import pytest

from clearwell.errors import ClearwellError
from clearwell.records import Flag, parse_value


@pytest.mark.parametrize(
    ("cell", "value", "flag"),
    [
        *(
            (cell, 1234.5, Flag.MEASURED)
            for cell in ("1,234.5", "1.234,5", "1\xa0234,5", "1'234.5", "1.2345E+3")
        ),
        *(
            (cell, 0.025, Flag.BELOW)
            for cell in ("<0.05", "＜ 0,05", "0.05L", "0.05（L）", "≤0.05", "<0.05 mg/L")
        ),
        ("０.１２", 0.12, Flag.MEASURED),
        *((cell, 2400, Flag.MEASURED) for cell in ("2.4×10³", "2.4*10^3", "2,4 x 103", "2400 J", "2400(N)")),
        ("2.5×10⁻²", 0.025, Flag.MEASURED),
        ("2.0 U", 1, Flag.BELOW),
        ("300(T)", 300, Flag.ABOVE),
        ("−3", -3, Flag.MEASURED),
        (">300", 300, Flag.ABOVE),
        ("TNTC", 200, Flag.ABOVE),
        ("Nil", 0, Flag.MEASURED),
        ("14.2*", 14.2, Flag.MEASURED),
    ],
)
def test_a_typed_value_gives_its_number_and_flag(cell, value, flag):
    assert parse_value(cell) == (value, flag)


@pytest.mark.parametrize("cell", ["", "-", "/", "?", "Bad", "未检测", "#N/A", "n/a", "NaN", "21(D)"])
def test_a_missing_mark_is_blank(cell):
    value, flag = parse_value(cell)
    assert math.isnan(value)
    assert flag == Flag.MEASURED


@pytest.mark.parametrize(
    "cell", ["31..5", "46/5", "1,234", "ca. 5", "5 or 6", "1,23,4", "1e999", "12 5", "10³"]
)
def test_a_doubtful_value_is_never_guessed(cell):
    with pytest.raises(ClearwellError):
        parse_value(cell)
