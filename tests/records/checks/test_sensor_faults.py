from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clearwell.records import SCREEN_MEMORY, Column, Fault, Flag, impossible, screen
from clearwell.timeutils import DAY, HOUR, MINUTE


def signal(count, level=300.0, seed=0):
    return (level * (1 + 0.1 * np.random.default_rng(seed).normal(size=count))).round(3)


def column(name, values, step=HOUR):
    values = np.asarray(values, float)
    return Column(name, step * np.arange(len(values)), values, np.zeros(len(values), np.uint8))


@pytest.mark.parametrize(("name", "grace"), [("COD", 0), ("出水氨氮", 0), ("TSS_line2", 0), ("AI204", 2)])
def test_a_fall_to_zero_from_a_steady_level_is_dead(name, grace):
    values = signal(400)
    values[200:230] = 0
    codes = screen(column(name, values))
    assert np.flatnonzero(codes).tolist() == list(range(200 + grace, 230))
    assert set(codes) == {Fault.NONE, Fault.DEAD}


@pytest.mark.parametrize("step", [MINUTE, HOUR, DAY])
def test_a_lively_signal_that_stops_is_frozen_until_it_moves(step):
    values = signal(2500)
    values[300:2400] = 301.7
    first = 300 + max(12, 6 * HOUR // step)
    codes = screen(column("COD", values, step))
    assert np.flatnonzero(codes).tolist() == list(range(first, 2400))
    assert codes[first] == Fault.FROZEN


@pytest.mark.parametrize(
    ("name", "values", "step"),
    [
        ("COD", np.repeat(signal(40), 120), MINUTE),  # an analyser's two-hour cycle
        ("COD", np.repeat(signal(60), 16), 15 * MINUTE),  # and one of four hours
        ("PAC dose", [*signal(200), *[312.5] * 1500], HOUR),
        ("AI204", np.repeat([0.7, 1.0, 0.8, 0.7], 900), HOUR),
        ("Rain", [*signal(200, 3), *[0] * 900], DAY),
        ("Pump 2 flow", [*signal(200), *[0] * 50], HOUR),
        ("P204", np.tile([*signal(30), *[0] * 30], 20), HOUR),
        ("TP", [*signal(200, 0.2), *[0.05] * 1200], HOUR),
        ("NH4", [*np.linspace(3, 0.01, 30), *[0] * 20], HOUR),
        ("SS", [5, 6, 4, 7, 5, 4, 6, 0, 0, 5], DAY),
        ("ORP", signal(100, -200), HOUR),
        ("Temperature", np.linspace(5, -5, 201).round(), HOUR),
        ("pH", np.repeat(np.tile([7.1, 7.2, 7.3, 7.2], 20), np.tile([1, 2, 1, 1, 30], 16)), DAY),
    ],
)
def test_ordinary_rests_and_zeros_raise_no_alarm(name, values, step):
    assert not screen(column(name, values, step)).any()


def test_a_run_of_non_detects_is_not_frozen():
    held = column("TP", [*signal(100, 0.3), *[0.305] * 50])
    assert screen(held).any()
    assert not screen(replace(held, flags=np.repeat([0, Flag.BELOW], [100, 50]).astype(np.uint8))).any()


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        *(("pH_in", 72, True), ("effluentCOD", -5, True), ("AI204", -9999, True), ("X (mg/L)", -3, True)),
        *(("NH4", -0.02, False), ("COD removal", -5, False), ("COD (%)", -5, False), ("Phase", 72, False)),
    ],
)
def test_impossible_values_follow_from_name_and_unit(name, value, expected):
    assert impossible(column(name, [value])).tolist() == [expected]


@given(
    st.sampled_from(["COD", "NH4", "AI204", "DO"]),
    st.sampled_from([MINUTE, HOUR, DAY]),
    st.lists(
        st.tuples(st.integers(0, 400), st.sampled_from([0, 301.7, 50]), st.integers(1, 1300)),
        min_size=2,
        max_size=5,
    ),
)
def test_a_code_depends_only_on_the_memory_before_it(name, step, stretches):
    pieces = [[*signal(lively, seed=lively), *[held] * length] for lively, held, length in stretches]
    whole = column(name, np.concatenate(pieces), step)
    codes = screen(whole)
    for stop in {*range(1, len(codes), 41), *(np.flatnonzero(np.diff(codes)) + 2)}:
        assert screen(whole.select(slice(max(0, stop - SCREEN_MEMORY - 1), stop)))[-1] == codes[stop - 1]


@pytest.mark.parametrize(
    "name",
    [
        "Chlorine residual (mg/L)",
        "余氯",
        "DO",
        "Flow",
        "FT101 (m3/h)",
        "Residual (mg/L)",
        "TRC",
        "总氯",
        "D.O.",
        "Oxígeno disuelto",
        "Oxygène",
        "PAA",
    ],
)
def test_the_zero_of_a_failure_is_never_hidden(name):
    values = np.append(np.random.default_rng(0).normal(5, 0.2, 200), np.zeros(30))
    assert not screen(Column(name, HOUR * np.arange(230), values, np.zeros(230, np.uint8))).any()
