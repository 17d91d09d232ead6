import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

import clearwell
from clearwell.models import BPNetwork
from clearwell.studies import Entry, compare
from clearwell.studies.entry import parse_models
from tests.commands import run
from tests.plants import plant

COMPARE = "compare lab.csv --target y --delay 2d --out study"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant(110).write_csv("lab.csv")


def table(name):
    return pl.read_csv(f"study/{name}.csv")


def by_model(frame):
    return {row["model"]: row for row in frame.to_dicts()}


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("ga-svr, bp,", [Entry("ga-svr"), Entry("bp")]),
        ("bp svr", [Entry("bp"), Entry("svr")]),
        ("bp，svr", [Entry("bp"), Entry("svr")]),
        (
            "bp:hidden=18,10:centred=false,svr",
            [Entry("bp", {"hidden": [18, 10], "centred": False}), Entry("svr")],
        ),
        ("bp:hidden=[4, 3]/5", [Entry("bp", {"hidden": [4, 3]}), Entry("bp", {"hidden": 5})]),
        (
            "svr:C=1/2:gamma=scale/0.5",
            [Entry("svr", {"C": c, "gamma": gamma}) for c in (1, 2) for gamma in ("scale", 0.5)],
        ),
    ],
)
def test_models_carry_settings_and_sweeps(text, entries):
    assert parse_models(text) == entries
    assert parse_models(",".join(entry.spelling for entry in entries)) == entries


def test_each_run_scores_what_fit_scores_with_that_seed():
    result = run(f"{COMPARE} --models bp:hidden=3,svr --runs 3 --seed 7")
    fits = [
        clearwell.fit("lab.csv", "y", delay="2d", model="bp", settings={"hidden": 3}, seed=seed).validations[
            0
        ]
        for seed in (7, 8, 9)
    ]
    errors, summary = [fit.scores.rmse for fit in fits], by_model(table("summary"))
    assert result.exit_code == 0
    assert table("runs").filter(model="bp:hidden=3")["rmse"].to_list() == pytest.approx(errors)
    assert summary["bp:hidden=3"]["rmse"] == pytest.approx(np.mean(errors))
    assert summary["bp:hidden=3"]["rmse_sd"] == pytest.approx(np.std(errors, ddof=1))
    assert summary["linear"]["rmse"] == pytest.approx(fits[0].linear_scores.rmse)
    assert {model: row["runs"] for model, row in summary.items()} == {
        "bp:hidden=3": 3,
        "svr": 1,
        "linear": 1,
        "last-value": 1,
        "training mean": 1,
    }


def test_the_baselines_use_only_what_was_known():
    run(f"{COMPARE} --models last-value")
    y, predictions = plant(110)["y"].to_numpy(), table("predictions")
    assert predictions["measured"].to_list() == pytest.approx(y[77:])
    assert predictions["last-value"].to_list() == pytest.approx(y[75:-2])
    assert predictions["training mean"].to_list() == pytest.approx([y[:76].mean()] * 33)


def test_the_paired_test_tells_a_real_lead_from_none():
    result = run(f"{COMPARE} --models linear:robust=false --json")
    twin = by_model(pl.DataFrame(json.loads(result.stdout)["summary"]))["linear:robust=false"]
    assert twin["p_linear"] == 1
    assert twin["p_last_value"] < 0.01


def test_the_first_line_says_so_when_no_model_beats_the_baselines():
    result = run(f"{COMPARE} --models svr:C=0.001")
    assert "No model beats the baseline linear" in result.stdout
    page = Path("study/report.html").read_text(encoding="utf-8")
    assert "No model beats the baseline linear" in page
    assert page.count("<svg") == 3


def test_several_processes_give_the_results_of_one(monkeypatch):
    models = {"rbf": "rbf", "bp": "bp", "forest": make_pipeline(RandomForestRegressor(2))}
    one = compare("lab.csv", models, runs=2, target="y", delay="2d")
    monkeypatch.setattr("clearwell.jobs.machine.cpu_count", lambda: 2)
    monkeypatch.setattr("clearwell.jobs.machine.thread_count", lambda: 2)
    two = compare("lab.csv", models, runs=2, target="y", delay="2d")
    assert not two.failed
    assert two.runs["rmse"].to_list() == one.runs["rmse"].to_list()


def test_models_may_be_estimators_or_one_text():
    task = {"target": "y", "delay": "2d", "runs": 2}
    named = by_model(compare("lab.csv", "bp, svr", **task).summary)
    given = by_model(compare("lab.csv", [BPNetwork(), BPNetwork(random_state=4)], **task).summary)
    assert given["BPNetwork()"]["rmse"] == named["bp"]["rmse"]
    assert (given["BPNetwork()"]["runs"], given["BPNetwork(random_state=4)"]["runs"]) == (2, 1)


def test_each_horizon_is_a_comparison_of_its_own():
    run("compare lab.csv --target y --horizon 1d,3d --models svr --out study")
    y = plant(110)["y"].to_numpy()
    for (name,), rows in table("predictions").group_by("experiment"):
        ahead = 1 if "1d" in name else 3
        assert rows["last-value"].to_list() == pytest.approx(y[77 - ahead : -ahead])
    assert table("summary")["experiment"].n_unique() == 2


def test_a_table_without_times_is_held_to_its_mean():
    plant(110).drop("time").write_csv("rows.csv")
    result = run("compare rows.csv --target y --models svr --out study")
    assert "Against training mean" in result.stdout
    assert table("predictions")["row"].to_list() == list(range(78, 111))


def test_a_model_that_fails_is_named_and_the_others_are_kept():
    result = run(f"{COMPARE} --models rw-rbf:held_back=500/0.2 --runs 1")
    summary = by_model(table("summary"))
    assert result.exit_code == 2
    assert "rw-rbf:held_back=500: RBFNetwork: held_back must be" in result.stderr
    assert (summary["rw-rbf:held_back=500"]["failed"], summary["rw-rbf:held_back=500"]["rmse"]) == (1, None)
    assert summary["rw-rbf:held_back=0.2"]["rmse"] > 0


def test_names_from_the_file_stay_text():
    plant(110).rename({"y": "<b>y</b>"}).write_csv("lab.csv")
    compare("lab.csv", [Entry("svr", name="<i>")], target="<b>y</b>").write("study")
    page = Path("study/report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;y" in page
    assert "<b>" not in page
    assert "<i>" not in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--models gasvr", "Did you mean ga-svr?"),
        ("--models svr:cost=2", '--models "svr:cost=2": svr has no setting "cost"'),
        ("--models bp,svr:C=2/-1", '--models "svr:C=-1": SVR: C must be a number above 0'),
        ("--models svr:C", "write each setting once"),
        ("--models svr:C=1:C=2", "write each setting once"),
        ("--models auto:C=1", "has no settings"),
        ("--models last-value:C=1", "has no settings"),
        ("--models ,", "name from 1 to"),
        ("--models svr --split 2023-01-01", "Give a date from 2024-01-13 to 2024-04-16"),
        ("--models svr --split March", '--split: "March" is not a time'),
        ("--models svr --folds 9", "--folds must be from 1 to 8"),
        ("--models auto --fit-once", "cannot be fitted once"),
        ("--models svr --runs 0", "--runs must be from 1"),
        ("--models svr --seed -1", "--seed must be from 0"),
        (f"--models svr{''.join(f':{key}=1/2/3/4/5/6' for key in 'abcd')}", "over the limit of 1,000"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(options, message):
    result = run(f"{COMPARE} {options}")
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("study").exists()


def test_an_input_is_never_replaced():
    Path("lab.csv").rename("summary.csv")
    result = run("compare summary.csv --target y --models svr --out .")
    assert "would replace the input summary.csv" in result.stderr
