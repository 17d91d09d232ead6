import numpy as np
import polars as pl
import pytest

import clearwell
from clearwell.errors import ClearwellWarning
from tests.permits.rig import FLOW, HOUR, TN, periods, sheet, wander


def outlook(data, **options):
    return periods(data, **options)[-1]


@pytest.mark.parametrize("keep", [0, 0.8])
def test_the_interval_is_as_wide_as_correlated_days_make_it(keep):
    # On 10 January, 21 days remain. A step on the k-th last adds 1 + keep + ... for k days to the sum.
    spread = np.sqrt(sum(sum(keep**day for day in range(k)) ** 2 for k in range(1, 22))) / 31
    period = outlook(sheet(wander(376, keep, mean=50)))
    # That is for one who knows the process. Having to learn it widens the interval.
    assert 0.9 < (period["upper"] - period["lower"]) / (2 * 1.645 * spread) < 1.5


def test_a_limit_at_the_end_of_the_interval_has_a_chance_of_five_percent():
    data = sheet(wander(100))
    upper = outlook(data)["upper"]
    assert outlook(data, at_most=upper)["chance"] == pytest.approx(0.05, abs=0.002)
    assert outlook(data, at_most=None, at_least=upper)["chance"] == pytest.approx(0.95, abs=0.002)


def test_later_rows_change_nothing():
    values = wander(130)
    changed = np.append(values[:100], 3 * values[100:])
    assert periods(sheet(changed), on="2024-04-09") == periods(sheet(values[:100]))
    assert periods(sheet(changed), on="2024-04-10") != periods(sheet(values), on="2024-04-10")


def test_the_room_follows_the_days_on_which_the_plant_samples():
    # Mondays, Wednesdays and Fridays: April has 5 results by the 10th, and 8 more after it.
    data = sheet([12.0 if day % 7 in (0, 2, 4) else None for day in range(101)])
    period = outlook(data)
    assert (period["results"], period["to_come"]) == (5, 8)
    assert period["room"] == pytest.approx((13 * 10 - 5 * 12) / 8)
    assert outlook(data, statistic="geometric-mean")["room"] == pytest.approx((10**13 / 12**5) ** (1 / 8))


def test_the_room_of_a_load_and_of_a_removal():
    data = sheet({TN: [12.0] * 101, FLOW: [2000.0] * 101, "TN in": [60.0] * 101})
    load = outlook(data, flow="Flow", unit="kg/d", at_most=20)
    assert (load["projected"], load["room"]) == pytest.approx((24, (30 * 20 - 10 * 24) / 20))
    total = outlook(data, flow="Flow", statistic="total", unit="kg", at_most=600)
    assert (total["value"], total["projected"], total["room"]) == pytest.approx((240, 720, 18))
    removal = outlook(data, removal_from="TN in", at_most=None, at_least=85)  # 9 mg/L may be left
    assert (removal["projected"], removal["room"]) == pytest.approx((80, (30 * 9 - 10 * 12) / 20))


def test_a_load_is_steady_where_flow_only_dilutes():
    flows = wander(100, 0, 200, 2000)
    diluted, unrelated = (
        outlook(sheet({TN: 20000 / flows, FLOW: each}), flow="Flow", unit="kg/d")
        for each in (flows, flows[::-1])
    )
    assert diluted["upper"] - diluted["lower"] < 0.6 * (unrelated["upper"] - unrelated["lower"])


def test_a_broken_maximum_is_certain():
    period = outlook(sheet([*wander(95, mean=5), 11, 5, 5]), statistic="max")
    assert (period["breached"], period["chance"]) == (True, 1)


def test_a_sudden_rise_is_taken_seriously():
    assert outlook(sheet([*wander(95, 0.5, 0.5, mean=6), 14, 17, 19]))["chance"] > 0.5


def test_an_analysers_day_is_projected_with_its_daily_cycle():
    hours = np.arange(24 * 15 + 12)
    values = np.where(hours % 24 < 12, 6, 16) + wander(len(hours), 0.3, 0.2, mean=0)
    period = outlook(sheet(values, step=HOUR), period="day")
    assert (period["value"], period["projected"]) == pytest.approx((6, 11), abs=0.3)
    assert (period["to_come"], period["chance"] > 0.9) == (12, True)


def test_a_dead_analyser_neither_lowers_the_projection_nor_gives_a_small_chance():
    values = wander(24 * 15 + 18, 0.5, 0.3, mean=5)
    values[-12:] = 0
    data = sheet(values, step=HOUR)
    sensor = clearwell.fit(data[:300], target="TN", horizon="1h", model="linear")
    period = outlook(data, period="day", sensors=[sensor])
    assert (period["lower"] > 4, period["chance"]) == (True, None)


@pytest.mark.parametrize(("statistic", "value"), [("mean", 10), ("95%", 10 + 1.645 / 24**0.5), ("max", None)])
def test_many_readings_are_projected_as_a_whole(statistic, value):
    values = wander(24 * 88 + 7, keep=0)
    period = outlook(sheet(values, step=HOUR), period="quarter", statistic=statistic, at_most=20)
    assert period["projected"] == pytest.approx(value or values.max(), abs=0.1)
    assert period["to_come"] == pytest.approx(3 * 24 - 7, abs=24 if statistic == "95%" else 0.01)


def test_a_month_stays_open_while_its_last_results_are_in_the_laboratory():
    march, april = periods(sheet(wander(88)), on="2024-04-02")[-2:]
    assert (march["open"], march["to_come"], april["value"]) == (True, 3, None)
    assert "chance" not in periods(sheet(wander(93)))[-2]


@pytest.mark.parametrize(("count", "reason"), [(3, "fewer than 5 days"), (20, "is from 2024-01-20")])
def test_too_few_or_too_old_results_give_no_projection(count, reason):
    period = outlook(sheet(wander(count)), on="2024-06-10")
    assert (period["projected"], period["chance"]) == (None, None)
    assert reason in period["note"]


@pytest.fixture(scope="module")
def storm():
    """A sensor, and a month whose last five results are in the laboratory while its input is high."""
    cod = wander(152, 0.2, 10, 100)
    cod[-5:] = 125
    data = sheet({"COD": cod, TN: cod / 10 + wander(152, 0, 0.1, 0, seed=1)})
    data = data.with_columns(pl.when(pl.int_range(152) < 147).then(pl.col(TN)))
    return clearwell.fit(data, target="TN", inputs=["COD"], delay="5d", model="linear"), data


def test_a_sensor_moves_the_projection_but_never_the_value(storm):
    sensor, data = storm
    alone, helped = outlook(data), outlook(data, sensors=[sensor])
    assert (helped["results"], helped["value"]) == (26, alone["value"])
    assert helped["projected"] == pytest.approx((26 * alone["value"] + 5 * 12.5) / 31, abs=0.08)
    assert helped["projected"] > alone["upper"]


def test_a_sensor_that_has_seen_the_answer_is_not_used(storm):
    sensor, data = storm
    with pytest.warns(ClearwellWarning, match="is not used"):
        assert periods(data, sensors=[sensor], on="2024-05-10") == periods(data, on="2024-05-10")


def test_a_lone_spike_counts_but_hardly_moves_the_rest_of_the_month():
    values = wander(100, 0.9, 0.3)
    plain, spiked = (outlook(sheet([*values[:-1], values[-1] + rise])) for rise in (0, 30))
    assert spiked["projected"] - plain["projected"] == pytest.approx(30 / 30, abs=0.5)
