import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from clearwell import search, simulate
from clearwell.sensor.ensemble.registry import make_estimator
from clearwell.studies.papers import PAPERS, ga_svr, wavelet, whale
from tests.commands import run
from tests.plants import plant

BRIEF = {"population": 6, "iterations": 2, "generations": 2, "learners": 3}


@pytest.fixture(autouse=True)
def brief_searches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, paper in PAPERS.items():
        monkeypatch.setitem(PAPERS, name, replace(paper, models=[_brief(model) for model in paper.models]))
    monkeypatch.setattr(ga_svr, "_GA_SVR", _brief(ga_svr._GA_SVR))


def _brief(model):
    known = make_estimator(model.model).get_params()
    return replace(model, settings={**model.settings, **{key: BRIEF[key] for key in BRIEF if key in known}})


def read_report():
    return Path("study/report.html").read_text(encoding="utf-8")


def reproduced(arguments):
    result = run(f"reproduce {arguments} --out study")
    assert result.exit_code == 0, result.stderr
    assert re.search(r"<text.*>(Predicted|Here \(power)", read_report())  # the parity plot
    return result.stdout, pl.read_csv("study/summary.csv", infer_schema_length=None)


def models_of(summary, experiment):
    return summary.filter(pl.col("runs") > 0, experiment=experiment)["model"].to_list()


def test_the_nitrogen_table_runs_on_24_rows_without_times():
    plant(24).drop("time").write_csv("rows.csv")
    shown, summary = reproduced("lxsawoa-mbp rows.csv --target y --runs 1")
    assert "Run on rows.csv" in shown
    assert "1.38%, 4.25%, 0.5617" in shown
    assert summary.filter(protocol="printed")["tested"].unique().to_list() == [6]
    for protocol in ("The printed protocol", "The sound protocol"):
        assert len(set(models_of(summary, protocol)) - {"training mean"}) == 11
    widths = pl.read_csv("study/settings.csv").filter(model="6-layer MBP", protocol="printed")["value"]
    assert widths.item().count(",") == 5


def test_a_chinese_report_has_chinese_figures_and_leaves_the_tables_in_english():
    result = run("reproduce bagged-rbf --runs 1 --language zh --out study")
    assert "The paper's comparisons" in result.stdout
    assert re.search(r"模拟水厂.*集成 RW-RBF.*<text[^>]*>[^<]*预测值", read_report(), re.DOTALL)
    assert "Bagged RW-RBF" in pl.read_csv("study/summary.csv")["model"]


def test_without_a_file_a_paper_says_that_its_plant_is_simulated():
    shown, summary = reproduced("bagged-rbf --runs 2")
    assert "simulated plant" in shown
    assert "plant data is not public" in shown
    assert "Training MRE" in shown
    assert summary.filter(pl.col("model").str.contains("sample_share"))["rmse"].n_unique() == 4
    assert summary.filter(model="RW-RBF")["runs"].to_list() == [2, 2]


def test_a_model_that_fails_counts_neither_for_nor_against_the_paper(monkeypatch):
    first, *others = PAPERS["bagged-rbf"].models
    models = [replace(first, printed={"held_back": 10**6}), *others]
    monkeypatch.setitem(PAPERS, "bagged-rbf", replace(PAPERS["bagged-rbf"], models=models))
    plant(60).write_csv("rows.csv")
    shown, _ = reproduced("bagged-rbf rows.csv --target y --runs 1")
    assert shown.count("1 went untested, as a model failed") == 1


def test_the_wavelet_paper_has_its_splits_and_sweeps(monkeypatch):
    monkeypatch.setattr(wavelet, "_SWEEPS", {"hidden": (3, 9), "learning_rate": (5,)})
    shown, summary = reproduced("wavelet --runs 1")
    rows = {(row["experiment"], row["protocol"], row["model"]): row for row in summary.to_dicts()}
    assert [rows[f"Split {s}", "printed", "BP"]["tested"] for s in ("159/10", "149/20", "139/30")] == [
        10,
        20,
        30,
    ]
    for protocol in ("printed", "sound"):
        chosen = rows[f"The {protocol} protocol", protocol, "Trained wavelets"]["rmse"]
        assert rows["Sweeps", protocol, "Trained wavelets, hidden 9"]["rmse"] == chosen
        assert rows["Sweeps", protocol, "Trained wavelets, hidden 3"]["rmse"] != chosen
    assert rows["Sweeps", "printed", "Trained wavelets, learning_rate 5"]["failed"] == 1
    assert "training diverged" in shown
    assert re.search(r"against BP +R² +0.0527 higher +[+-]\d\.\d{3} \(p", shown)
    assert re.search(r"against BP +MRE +2.44 points lower +[+-][\d.]+% \(p", shown)
    for label in "frequency 2.25", "dilation 1.5", "MRE (%)":
        assert f">{label}</text>" in read_report()


def test_the_recurrent_paper_has_its_control_sweeps_and_stability_count():
    simulate.outfall(hours=130).write_csv("outfall.csv")
    shown, summary = reproduced("qwmgu outfall.csv --target COD --runs 1")
    cells = {"QWMGU", "QWGRU", "QWLSTM", "MGU", "GRU", "LSTM", "Control MGU"}
    assert cells < set(models_of(summary, "The printed protocol")) & set(
        models_of(summary, "The sound protocol")
    )
    assert sum(", " in model for model in models_of(summary, "Sweeps")) == 5 + 4 + 4 + 3 + 2 * 7
    assert {"MGU, window 3, hidden 10, batch_size 96", "QWMGU, window 3, hidden 5, batch_size 64"} < set(
        models_of(summary, "Stability")
    )
    tested = pl.read_csv("study/intervals.csv").filter(protocol="printed", model="GRU")
    errors = (tested["prediction"] - tested["measured"]).abs()
    row = re.search(r"^GRU +(\S+) +\S+ +(\S+) +(\S+) *$", shown.partition("largest errors")[2], re.MULTILINE)
    expected = [(errors**2).mean(), errors.min(), errors.max()]
    assert list(map(float, row.groups())) == pytest.approx(expected, rel=0.01)
    # A dead ReLU predicts the lowest training value, which is worse than the mean on any later rows.
    chosen = "MGU, window 3, hidden 5, batch_size 96"
    runs = pl.read_csv("study/runs.csv", infer_schema_length=None).filter(
        experiment="Stability", model=chosen
    )
    dead = (runs["rmse"] == runs["rmse"].max()).sum()
    line = next(line for line in shown.splitlines() if line.startswith(chosen))
    assert dead > 1
    assert line.endswith(f" {dead} of 10")


def test_the_bod_rule_is_a_share_of_the_same_days_cod():
    sheet = simulate.laboratory(days=120).drop_nulls("COD (mg/L)")
    sheet.write_csv("lab.csv")
    reproduced("ga-svr lab.csv --target BOD5 --inputs SS,COD --runs 1")
    rows = pl.read_csv("study/predictions.csv", try_parse_dates=True).join(
        sheet, left_on="time", right_on="Date"
    )
    assert len(rows) > 30
    assert rows["0.52 × COD"].to_numpy() == pytest.approx(0.52 * rows["COD (mg/L)"].to_numpy())
    assert "No input is named like COD" in reproduced("ga-svr lab.csv --target BOD5 --inputs SS --runs 1")[0]


def test_the_rivals_of_ga_svr_are_trained_and_not_left_far_behind_the_line():
    _, summary = reproduced("ga-svr --runs 1")
    for protocol in "The printed protocol", "The sound protocol":
        rmse = dict(summary.filter(experiment=protocol).select("model", "rmse").rows())
        assert rmse["BP"] < 1.15 * rmse["linear"]
        assert rmse["SVR"] < 1.3 * rmse["linear"]
    assert "GA-SVR, searched on training rows" in models_of(summary, "A search that does not see the test")


def test_the_ten_printed_rows_give_the_papers_largest_errors_but_not_its_mape():
    section = ga_svr.report_ten_days()
    largest = {row[0]: float(row[3]) for row in section.table.rows}
    assert [largest[model] for model in ("GA-SVR", "SVR", "BP")] == pytest.approx(
        [0.1306, 0.1761, 0.2092], abs=2e-4
    )
    assert section.table.rows[0][1] == "0.0542"
    (note,) = section.notes
    assert "0.009443 does not reproduce" in note
    assert "0.0175" in note


def test_the_optimiser_table_is_the_papers_setup_and_then_equal_budgets():
    shown, summary = reproduced("whale --runs 1 --seed 3")
    sphere = search.minimize(
        lambda x: np.vecdot(x, x), [(-100, 100)] * 30, method="woa", iterations=500, seed=3
    )
    woa = summary.filter(function="sphere", method="woa")
    assert woa.filter(experiment="as printed")["mean"].item() == sphere.fun
    assert woa.filter(experiment="shifted optimum")["mean"].item() > 1e-3
    assert set(summary.filter(pl.col("experiment").str.contains("budgets|shifted"))["evaluations"]) == {
        25_050
    }
    assert woa.filter(experiment="printed schedule")["mean"].item() != sphere.fun
    assert "5.50e-76 (9.39e-76)" in shown


@pytest.mark.parametrize(
    ("function", "printed", "measured", "verdict"),
    [
        ("sphere", 0, 1e-100, "higher here"),
        ("ackley", 0, 4e-15, "agrees"),
        ("quartic", 0.42, 0.002, "lower here"),
        ("quartic", 2.6e-4, 7e-4, "agrees"),
    ],
)
def test_a_printed_mean_agrees_within_a_factor_of_ten_or_within_rounding(
    function, printed, measured, verdict
):
    assert whale.judge_agreement(function, printed, measured).value == verdict


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("whales", "The papers are: whale, lxsawoa-mbp"),
        ("whale lab.csv", "takes no file"),
        ("ga-svr lab.csv", "with --target"),
        ("qwmgu lab.csv --target y --delay 1d", "is a forecast"),
        ("wavelet lab.csv --target y --horizon 1d,2d", "one horizon"),
        ("wavelet --runs 0", "--runs must be"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    plant(60).write_csv("lab.csv")
    result = run(f"reproduce {arguments}")
    assert result.exit_code == 2
    assert message in result.stderr
