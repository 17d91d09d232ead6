"""A simulated plant, for the demo, the tests and the benchmarks. None of its numbers were measured.

Its columns are named in the reader's language.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from scipy.signal import lfilter

from clearwell.arrays import Floats
from clearwell.language import Text, say, say_as, translate

START = date(2025, 1, 1)
_HOURS_IN_YEAR = 8760

# The demo's first sensor, of the laboratory's sheet.
TARGET, DELAY = say_as("laboratory", "BOD5"), "5d"
INPUTS = (
    say_as("laboratory", "COD"),
    say_as("laboratory", "SS"),
    say_as("laboratory", "Ammonia"),
    say_as("laboratory", "pH"),
)

# What the basin's levers do in the end, in mg/L. Each day brings all but exp(-1) of what is still to come.
TN_PER_CARBON = -0.05  # for each L/h
TN_PER_AIR, AMMONIA_PER_AIR = 0.001, -0.0008  # for each m3/h


def laboratory(seed: int = 0, days: int = 365) -> pl.DataFrame:
    """A wastewater plant's daily sheet: influent, aeration tank and effluent. Sundays have no BOD5."""
    draw, day = _Draws(seed, days), np.arange(days)
    summer, storm, weekend = -np.cos(2 * np.pi * day / 365), draw.storms(14, 1.5), (day + START.weekday()) % 7
    flow = 26_000 * (1 + 0.06 * summer + 0.35 * storm) * draw.factor(0.03, 3)
    strength = 26_000 / flow * draw.factor(0.16, 2) * np.where(weekend >= 5, 0.88, 1)
    temperature = 17 + 6 * summer - storm + draw.drift(0.7, 6)
    solids = 210 * strength * (1 + 0.5 * storm) * draw.factor(0.15, 1)
    cod = 310 * strength + 0.7 * solids
    ammonia = 41 * strength**0.6 * draw.factor(0.07, 5)
    nitrogen, phosphorus = 1.3 * ammonia + 0.02 * solids, (0.008 * cod + 2) * draw.factor(0.1, 4)
    ph = 7.7 - 0.15 * storm + draw.drift(0.08, 8)
    bod = (0.6 * (cod - 0.7 * solids) ** 1.1 / 310**0.1 + 0.22 * solids) * draw.factor(0.09, 70)
    mlss = 3900 * (1 - 0.1 * summer) * draw.factor(0.07, 25)
    removal = (
        0.74 + 0.1 * np.tanh((bod / nitrogen - 4) / 2) + 0.006 * (temperature - 17) + 3e-5 * (mlss - 3900)
    )
    effluent_phosphorus = 0.3 * (phosphorus / 5.7) ** 1.5 * (460 / cod) ** 0.7 * flow / 26_000
    columns = {
        say_as("laboratory", "Flow (m3/d)"): draw.measured(flow, 0.01, 0),
        say_as("laboratory", "Temperature (°C)"): draw.measured(temperature, 0.01, 1),
        say_as("laboratory", "COD (mg/L)"): draw.measured(cod, 0.03, 0),
        say_as("laboratory", "SS (mg/L)"): draw.measured(solids, 0.05, 0),
        say_as("laboratory", "Ammonia (mg/L)"): draw.measured(ammonia, 0.03, 1),
        say_as("laboratory", "pH"): draw.measured(ph, 0.004, 2),
        say_as("laboratory", "TN (mg/L)"): draw.measured(nitrogen, 0.04, 1),
        say_as("laboratory", "TP (mg/L)"): draw.measured(phosphorus, 0.04, 2),
        say_as("laboratory", "BOD5 (mg/L)"): np.where(weekend == 6, np.nan, draw.measured(bod, 0.05, 0)),
        say_as("laboratory", "MLSS (mg/L)"): draw.measured(mlss, 0.02, 0),
        say_as("laboratory", "MLVSS (mg/L)"): draw.measured(0.7 * mlss * draw.factor(0.04, 15), 0.02, 0),
        say_as("laboratory", "Effluent TN (mg/L)"): draw.measured(
            nitrogen * (1 - removal) * draw.factor(0.08, 40), 0.04, 1
        ),
        say_as("laboratory", "Effluent TP (mg/L)"): draw.measured(
            effluent_phosphorus * draw.factor(0.12, 30), 0.05, 3
        ),
    }
    return _tabulate_days(columns)


def outfall(seed: int = 0, hours: int = _HOURS_IN_YEAR) -> pl.DataFrame:
    """The outfall's hourly analysers, which drop out for hours now and then."""
    draw, hour = _Draws(seed, hours), np.arange(hours)
    summer, storm = -np.cos(2 * np.pi * hour / _HOURS_IN_YEAR), _smoothed(draw.storms(330, 20), 3)
    rhythm = np.sin(2 * np.pi * (hour - 8) / 24) + 0.4 * np.sin(4 * np.pi * (hour - 6) / 24)
    flow = 1080 * (1 + 0.16 * rhythm + 0.06 * summer + 0.45 * storm) * draw.factor(0.05, 4)
    load = _smoothed(flow / 1080 - 1, 4)  # the tanks delay and flatten what comes in
    ammonia = 0.9 * np.exp(2.2 * load - 0.4 * summer) * draw.factor(0.25, 20)
    outage = draw.storms(700, 5) > 0.3
    columns = {
        say_as("outfall", "COD (mg/L)"): draw.measured(
            (24 + 17 * load + 2 * ammonia) * draw.factor(0.1, 300), 0.015, 1
        ),
        say_as("outfall", "Ammonia (mg/L)"): draw.measured(ammonia, 0.03, 2),
        say_as("outfall", "Flow (m3/h)"): draw.measured(flow, 0.01, 0),
        say_as("outfall", "TP (mg/L)"): draw.measured(
            0.24 * np.exp(0.9 * load) * draw.factor(0.2, 90), 0.03, 3
        ),
        say_as("outfall", "TN (mg/L)"): draw.measured(
            (9 + ammonia - 2 * storm.clip(max=2)) * draw.factor(0.12, 150), 0.02, 1
        ),
        say_as("outfall", "pH"): draw.measured(7.1 - 0.1 * load + draw.drift(0.08, 200), 0.002, 2),
    }
    return _tabulate_hours({name: np.where(outage, np.nan, values) for name, values in columns.items()})


def composites(seed: int = 0, days: int = 365) -> pl.DataFrame:
    """The laboratory's results for the outfall's daily samples. BOD5 follows the solids."""
    draw = _Draws(seed, days)
    solids = 5 * (1 + 0.3 * draw.storms(14, 1.5)) * draw.factor(0.15, 5)
    columns = {
        say_as("outfall", "SS (mg/L)"): draw.measured(solids, 0.05, 0),
        say_as("outfall", "BOD5 (mg/L)"): draw.measured((2 + 0.5 * solids) * draw.factor(0.15, 10), 0.05, 1),
    }
    return _tabulate_days(columns)


def waterworks(seed: int = 0, days: int = 365) -> pl.DataFrame:
    """A waterworks' daily dosing log. The operators aim at a residual that changes from week to week."""
    draw, day = _Draws(seed, days), np.arange(days)
    summer, storm = -np.cos(2 * np.pi * day / 365), draw.storms(18, 2)
    inflow = 2100 * (1 + 0.15 * summer) * draw.factor(0.06, 3)
    turbidity = 0.18 * (1 + storm) * draw.factor(0.2, 4)
    demand = 1.9 * (1 + 0.2 * summer + 0.3 * storm) * draw.factor(0.1, 6)
    filtered = 0.16 * draw.factor(0.3, 5)
    residual = 0.55 * draw.factor(0.22, 4)
    needed = (1.3 * residual + 0.22 * demand**1.3 + 0.5 * turbidity - filtered) * (2100 / inflow) ** 0.2
    columns = {
        say_as("waterworks", "Inflow (m3/h)"): draw.measured(inflow, 0.01, 0),
        say_as("waterworks", "Filtered turbidity (NTU)"): draw.measured(turbidity, 0.04, 2),
        say_as("waterworks", "Filtered chlorine (mg/L)"): draw.measured(filtered, 0.04, 2),
        say_as("waterworks", "Residual (mg/L)"): draw.measured(residual, 0.03, 2),
        say_as("waterworks", "Oxygen demand (mg/L)"): draw.measured(demand, 0.04, 2),
        say_as("waterworks", "Dose (mg/L)"): draw.measured(needed * draw.factor(0.06, 60), 0.02, 2),
    }
    return _tabulate_days(columns)


def basin(seed: int = 0, days: int = 365) -> pl.DataFrame:
    """A nitrogen-removing basin's daily means. Carbon and air are set anew every few days.

    Carbon acts through the nitrate probe, and air through the oxygen probe. A controller moves the recycle.
    """
    draw, day = _Draws(seed, days), np.arange(days)
    carbon, air = 5 * draw.settings(8, 28), 100 * draw.settings(40, 60)
    summer, storm = -np.cos(2 * np.pi * day / 365), draw.storms(14, 1.5)
    flow = 26_000 * (1 + 0.06 * summer + 0.35 * storm) * draw.factor(0.03, 3)
    temperature = 17 + 6 * summer - storm + draw.drift(0.7, 6)
    nitrogen = 55 * (26_000 / flow) ** 0.6 * draw.factor(0.07, 5)
    load, cold = flow * nitrogen / (26_000 * 55) - 1, 17 - temperature
    more_carbon, more_air = _settle(carbon - 90), _settle(air - 5000)
    oxygen = (2 + 0.0009 * more_air - 2 * load).clip(min=0.2)
    nitrate = 7.5 + 6 * load + 0.1 * cold + TN_PER_CARBON * more_carbon + draw.drift(0.4, 10)
    nitrate += (TN_PER_AIR - AMMONIA_PER_AIR) * more_air
    ammonia = 2.2 + 2 * load + 0.06 * cold + AMMONIA_PER_AIR * more_air + draw.drift(0.15, 4)
    columns = {
        say_as("basin", "Flow (m3/d)"): draw.measured(flow, 0.01, 0),
        say_as("basin", "Temperature (°C)"): draw.measured(temperature, 0.01, 1),
        say_as("basin", "Influent TN (mg/L)"): draw.measured(nitrogen, 0.03, 1),
        say_as("basin", "Carbon (L/h)"): carbon,
        say_as("basin", "Air (m3/h)"): air,
        say_as("basin", "Recycle (m3/h)"): draw.measured(2000 + 150 * nitrate, 0.01, 0),
        say_as("basin", "DO (mg/L)"): draw.measured(oxygen, 0.04, 2),
        say_as("basin", "Nitrate (mg/L)"): draw.measured(nitrate, 0.04, 2),
        say_as("basin", "Effluent ammonia (mg/L)"): draw.measured(ammonia, 0.04, 2),
        say_as("basin", "Effluent TN (mg/L)"): draw.measured(nitrate + ammonia + 1.5, 0.025, 1),
    }
    return _tabulate_days(columns)


class ContactTank:
    """A waterworks' chlorine contact tank, hour by hour, which answers whatever dose it is given.

    Some chlorine goes at once, and the rest decays on its way through. With `ammonia`, in mg/L of nitrogen,
    the residual follows the breakpoint curve.
    """

    DOSE, RESIDUAL = say_as("tank", "Hypochlorite dose (mg/L)"), say_as("tank", "Chlorine residual (mg/L)")
    FLOOR, SHIFT = 0.5, 8  # mg/L; hours between two settings

    def __init__(self, seed: int = 0, hours: int = _HOURS_IN_YEAR, ammonia: Floats | float = 0.0) -> None:
        draw, hour = _Draws(seed, hours), np.arange(hours)
        storm, summer = _smoothed(draw.storms(260, 14), 5), -np.cos(2 * np.pi * hour / _HOURS_IN_YEAR)
        flow = 1500 * (1 + 0.18 * np.sin(2 * np.pi * (hour - 5) / 24)) * draw.factor(0.05, 40)
        temperature = 13 + 6 * summer + draw.drift(0.8, 150)
        colour = 12 * (1 + 0.6 * storm) * draw.factor(0.16, 140)
        self._at_once = 0.07 * _smoothed(colour - 12, 4) + 0.84 * draw.factor(0.07, 50)
        self._surviving = np.exp(-0.32 * 1.05 ** (temperature - 13) * 1500 / flow)
        self._ammonia, self._noise = np.broadcast_to(ammonia, hours), draw.drift(0.015, 1)
        self.water = _tabulate_hours(
            {
                say_as("tank", "Flow (m3/h)"): flow.round(),
                say_as("tank", "Temperature (°C)"): temperature.round(1),
                say_as("tank", "Raw colour (Hazen)"): (colour * draw.factor(0.03, 1)).round(1),
            }
        )

    def measure(self, hour: int, doses: Floats) -> float:
        """The residual. The water was dosed one to three hours before."""
        dosed = np.arange(hour - 3, hour).clip(min=0)
        left, ammonia = (doses[dosed] - self._at_once[dosed]).clip(min=0), self._ammonia[dosed]
        # Chloramine builds up to 5 mg for each mg of nitrogen, and is then destroyed until 7.6.
        combined = np.minimum(left, (7.6 * ammonia - left) * 5 / 2.6).clip(min=0)
        residual = (combined + (left - 7.6 * ammonia).clip(min=0)) * self._surviving[dosed]
        return max(round(float(residual @ [0.2, 0.3, 0.5] + self._noise[hour]), 2), 0)

    @classmethod
    def operate(cls, dose: float, residual: float) -> float:
        """An operator's next dose. They keep well clear of the floor, and are quicker up than down."""
        change = 0.4 if residual < cls.FLOOR else 0.2 if residual < 0.7 else -0.1 if residual > 1.05 else 0
        return round(dose + change, 1)

    def run(self, hours: int) -> pl.DataFrame:
        """The first `hours`, under the operator."""
        doses, residuals = np.full(hours, 2.2), np.zeros(hours)
        for hour in range(hours):
            if hour and hour % self.SHIFT == 0:
                doses[hour:] = self.operate(doses[hour], residuals[hour - 1])
            residuals[hour] = self.measure(hour, doses)
        return self.water[:hours].with_columns(
            pl.Series(translate(self.DOSE), doses), pl.Series(translate(self.RESIDUAL), residuals)
        )


def chlorination(seed: int = 0, days: int = 120) -> pl.DataFrame:
    """The contact tank's hourly log. Its operators move the dose only in answer to the residual."""
    return ContactTank(seed, max(24 * days, _HOURS_IN_YEAR)).run(24 * days)


@dataclass
class _Draws:
    seed: int
    steps: int

    def __post_init__(self) -> None:
        self.random = np.random.default_rng(self.seed)

    def drift(self, deviation: float, memory: float) -> Floats:
        """Noise that forgets itself over `memory` steps."""
        keep = np.exp(-1 / memory)
        shocks = self.random.normal(0, deviation, self.steps)
        shocks[1:] *= np.sqrt(1 - keep**2)
        return np.asarray(lfilter([1], [1, -keep], shocks))

    def factor(self, deviation: float, memory: float) -> Floats:
        return np.exp(self.drift(deviation, memory))

    def storms(self, spacing: float, memory: float) -> Floats:
        """Bursts of about size one, `spacing` steps apart on average, that die away over `memory` steps."""
        bursts = (self.random.random(self.steps) < 1 / spacing) * self.random.gamma(3, 1 / 3, self.steps)
        return np.asarray(lfilter([1], [1, -np.exp(-1 / memory)], bursts))

    def settings(self, lowest: int, highest: int) -> Floats:
        """Whole numbers drawn afresh, each held for three to nine steps."""
        values = self.random.integers(lowest, highest + 1, self.steps)
        return np.repeat(values, self.random.integers(3, 10, self.steps))[: self.steps].astype(float)

    def measured(self, values: Floats, error: float, digits: int) -> Floats:
        """With a relative error, rounded, and with one value in a hundred lost."""
        noisy = (values * self.random.lognormal(0, error, self.steps)).round(digits)
        return np.where(self.random.random(self.steps) < 0.01, np.nan, noisy)


def _tabulate_days(columns: Mapping[Text, Floats]) -> pl.DataFrame:
    table = _tabulate(columns)
    return table.insert_column(
        0, pl.Series(translate(say("Date")), np.datetime64(START) + np.arange(len(table)))
    )


def _tabulate_hours(columns: Mapping[Text, Floats]) -> pl.DataFrame:
    table = _tabulate(columns)
    ends = np.datetime64(START, "h") + np.arange(len(table)) + 1
    return table.insert_column(0, pl.Series(translate(say("Time")), ends.astype("datetime64[us]")))


def _tabulate(columns: Mapping[Text, Floats]) -> pl.DataFrame:
    return pl.DataFrame({translate(name): values for name, values in columns.items()}, nan_to_null=True)


def _smoothed(values: Floats, memory: float) -> Floats:
    keep = np.exp(-1 / memory)
    return np.asarray(lfilter([0, 1 - keep], [1, -keep], values))


def _settle(values: Floats) -> Floats:
    """As a tank passes them on: each step closes all but exp(-1) of the gap."""
    keep = np.exp(-1)
    return np.asarray(lfilter([1 - keep], [1, -keep], values))
