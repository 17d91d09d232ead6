import polars as pl
import pytest

from clearwell import ClearwellError, read
from clearwell.sensor.doses.effect_range import read_effect, read_jar_test
from clearwell.sensor.task import Signal

ALUM, TURBIDITY = Signal("Alum (mg/L)", "mg/L", 0, 1, False), Signal("Turbidity (NTU)", "NTU", 0, 1, False)
JARS = {"Jar": [1, 2, 3, 4, 5], "Dose": [10, 20, 30, 40, 50], "Settled": [8.0, 3.0, 1.5, 0.9, 1.2]}


@pytest.mark.parametrize(
    ("given", "ends"),
    [
        ("0.5..1", (0.5, 1)),
        ("0.5-1", (0.5, 1)),
        ("−0.02 to −0.1", (-0.1, -0.02)),
        ("-0.1..-0.02", (-0.1, -0.02)),
        ((1, 0.5), (0.5, 1)),
        (1, (0.8, 1.25)),
    ],
)
def test_an_effect_is_a_range_however_it_is_written(given, ends):
    effect = read_effect(given, ALUM, TURBIDITY)
    assert (effect.low, effect.high) == pytest.approx(ends)


@pytest.mark.parametrize(
    ("given", "message"),
    [("-1..1", "which way"), ("0", "which way"), ("0.001..1", "too rough"), ("lots", "not an effect"),
     ("nan", "not an effect"), ("alum", "is for concentrations")],
)  # fmt: skip
def test_an_effect_that_says_nothing_is_refused(given, message):
    with pytest.raises(ClearwellError, match=message):
        read_effect(given, ALUM, TURBIDITY)


def test_a_starting_range_is_put_in_the_sensor_s_units():
    effect = read_effect("Ferric", ALUM, Signal("TP (ug/L)", "ug/L", 0, 1, False))
    assert (effect.low, effect.high) == pytest.approx((-130, -22))


@pytest.mark.parametrize(
    ("chemical", "right", "wrong"),
    [
        ("hypochlorite", "Residual", "PAA residual"),
        ("hypochlorite", "出厂余氯", "Residual phosphorus"),
        ("ferric", "Effluent TP", "Effluent COD"),
        ("alum", "PO4-P", "TP removal"),
        ("carbon", "Effluent TN", "Ammonia nitrogen"),
    ],
)
def test_a_starting_range_is_only_for_its_own_substance(chemical, right, wrong):
    read_effect(chemical, ALUM, Signal(right, "mg/L", 0, 1, False))
    with pytest.raises(ClearwellError, match="is not named as that"):
        read_effect(chemical, ALUM, Signal(wrong, "mg/L", 0, 1, False))


def test_a_jar_test_gives_the_slopes_beside_the_present_dose():
    effect = read_jar_test(read(pl.DataFrame(JARS), time="none"), ALUM, TURBIDITY, 28)
    assert (effect.low, effect.high) == pytest.approx((-0.15 * 1.5, -0.06 / 1.5))


@pytest.mark.parametrize(("present", "message"), [(41, "turning point"), (60, "both sides")])
def test_a_jar_test_says_nothing_at_its_optimum_or_beyond_its_doses(present, message):
    with pytest.raises(ClearwellError, match=message):
        read_jar_test(read(pl.DataFrame(JARS), time="none"), ALUM, TURBIDITY, present)
