"""The simulated plant that the demo plays."""

import polars as pl

from clearwell import simulate
from clearwell.language import speaking, translate
from clearwell.live import demo
from clearwell.permits.starting_points import STARTING_POINTS


def test_the_chinese_plant_measures_all_that_class_1a_limits_and_keeps_it_on_most_days():
    with speaking("zh"):
        hours = simulate.outfall().group_by(pl.col("时间").dt.date()).mean()
        days = {
            each.name: each for table in (hours, simulate.basin(), simulate.composites()) for each in table
        }
        columns = {measurement: translate(name) for measurement, name in demo._COLUMNS.items()}
    limits = STARTING_POINTS["china-1a"].adapt(columns)
    assert len(limits) == 8
    for limit in limits:
        assert limit.column.startswith("出水")
        assert (days[limit.column] <= limit.at_most).mean() > 0.95
