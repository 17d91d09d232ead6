from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binom

from clearwell import ClearwellError
from clearwell.permits import read_permit

EXAMPLE = Path(__file__).parents[2] / "examples" / "permit.toml"
LIMIT = {"name": "x", "column": "TN", "period": "month", "statistic": "mean", "at_most": 10}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"statistic": "total", "flow": "Flow"}, "A total needs a unit of mass"),
        ({"complete": "most"}, "a share of the usual number"),
        ({"at_most": float("nan")}, "must be a number"),
        ({"at_least": 11}, "at_least is above at_most"),
        ({"period": "monthly"}, "Did you mean month"),
        ({"period": "90min"}, "whole days or hours"),
        ({"statistic": "geomean"}, "it must be mean, geometric-mean"),
        ({"statistic": None}, "Give a statistic"),
        ({"statistic": "flow-weighted-mean"}, "needs flow"),
        ({"flow": "Flow"}, "flow needs unit"),
        ({"statistic": "max", "removal_from": "TN in"}, "removal_from goes with"),
        ({"may_fail": 2}, "may_fail goes with"),
        ({"when": "Temperature <= 12 and pH > 7"}, "write a column"),
        ({"months": [13]}, "months"),
        ({"atmost": 1}, "Did you mean at_most"),
    ],
)
def test_a_mistake_is_named(change, message):
    with pytest.raises(ClearwellError, match=message):
        read_permit({"limit": [LIMIT | change]})


def test_two_limits_cannot_share_a_name():
    with pytest.raises(ClearwellError, match="more than one limit is named"):
        read_permit({"limit": [LIMIT, LIMIT | {"name": "X"}]})


def test_a_permit_is_written_as_it_is_read(tmp_path):
    table = read_permit(EXAMPLE).to_table()
    permit = read_permit(table | {"limit": [*table["limit"], LIMIT | {"name": '总氮 "a"\\\nb'}]})
    (tmp_path / "permit.toml").write_text(permit.to_toml(), "utf-8")
    assert read_permit(tmp_path / "permit.toml") == permit


def test_the_european_allowance_is_what_a_plant_that_fails_one_sample_in_twenty_seldom_passes():
    """Up to its last row, the table is the 95th percentile of the binomial distribution."""
    limit = {"name": "a", "column": "a", "period": "year", "statistic": "max", "at_most": 1, "may_fail": "eu"}
    counts = np.arange(4, 351)
    allowed = read_permit({"limit": limit}).limits[0].allowed_failures(counts)
    assert allowed.tolist() == binom.ppf(0.95, counts, 0.05).tolist()
