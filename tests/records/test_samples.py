"""The samples hold invented values, in layouts that plants use."""

from pathlib import Path

import polars as pl
import pytest

from clearwell.errors import ClearwellError
from clearwell.records import read

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize(
    ("sample", "expected", "options"),
    [
        ("gbk-title-units-totals.csv", "daily", {}),
        ("merged-header.xlsx", "daily", {}),
        ("sheet-per-month.xlsx", "daily", {}),
        ("titled.xls", "daily", {}),
        ("titled.ods", "daily", {}),
        ("semicolon-decimal-comma.csv", "daily", {}),
        ("historian-long.csv", "hourly-flagged", {}),
        ("status-flags.csv", "hourly-flagged", {}),
        ("utf16-newest-first.txt", "hourly", {}),
        ("non-detects.csv", "non-detects", {}),
        ("ambiguous-dates.csv", "monthly", {"day_first": True}),
    ],
)
def test_a_sample_gives_its_clean_table(sample, expected, options):
    clean = pl.read_csv(SAMPLES / "expected" / f"{expected}.csv", try_parse_dates=True)
    assert read(SAMPLES / sample, **options).to_polars().rows() == clean.cast({"time": pl.Datetime}).rows()


def test_dates_that_could_be_read_two_ways_are_refused():
    with pytest.raises(ClearwellError, match=r"01/02/2024.*--day-first"):
        read(SAMPLES / "ambiguous-dates.csv")


def test_units_are_kept():
    table = read(SAMPLES / "gbk-title-units-totals.csv")
    assert [(c.name, c.unit) for c in table.columns][:2] == [("进水量", "m3/d"), ("进水COD", "mg/L")]
