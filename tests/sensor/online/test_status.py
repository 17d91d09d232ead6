import pytest
from hypothesis import given
from hypothesis import strategies as st

from clearwell.language import find_language, translate
from clearwell.sensor.online.status import InputState, RowKind, Status, StatusFlag, parse_status

AWKWARD = (
    "Flow, in (m3/h)",
    "pH); drifting",
    "x); input stale (y",
    "result unconfirmed",
    "ok",
    "Flow",
    "a\nb",
)


def test_the_fixed_format():
    states = [InputState.OUTSIDE, InputState.MISSING, InputState.VALID, InputState.MISSING]
    flags = StatusFlag.DRIFTING | StatusFlag.UNCONFIRMED | StatusFlag.NO_NEW_DATA
    status = Status.from_codes(["a", "b", "c", "d"], states, flags)
    assert str(status) == (
        "input missing (b, d); input outside the training range (a); result unconfirmed; drifting"
    )
    assert parse_status(str(status)) == status
    assert translate(status.describe(), find_language("zh")).startswith("输入缺失（b、d）；")


@given(st.tuples(*[st.sampled_from(InputState)] * len(AWKWARD)), st.integers(0, 127))
def test_a_status_is_read_back_whatever_its_inputs_are_called(states, flags):
    status = Status.from_codes(AWKWARD, states, flags)
    assert parse_status(str(status), AWKWARD) == status
    without_names = parse_status(str(status))
    assert (without_names.flags, str(without_names)) == (status.flags, str(status))


def test_only_ok_is_ok():
    assert parse_status("ok").is_ok
    assert parse_status("training") == Status(kind=RowKind.TRAINING)
    assert not any(parse_status(other).is_ok for other in ("training", "not predicted", "drifting"))
    for unknown in ("", "fine", "ok; drifting"):
        with pytest.raises(ValueError, match="no status"):
            parse_status(unknown)
