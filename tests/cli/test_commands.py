import json
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import polars as pl
import pytest

from clearwell.cli.options import parse_settings
from tests.commands import run
from tests.plants import assert_same, plant

FIT = "fit old.csv --target y --delay 2d --model linear"


def write_rows():
    for name, rows in {"old": slice(60), "new": slice(60, 70), "newer": slice(70, 80)}.items():
        plant(80)[rows].write_csv(f"{name}.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_rows()


@pytest.fixture(scope="module")
def first_fit(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("fit")):
        write_rows()
        run(FIT)
        return Path.cwd()


@pytest.fixture
def fitted(folder, first_fit):
    """sensor.cwm and sensor.html, in this test's folder."""
    shutil.copytree(first_fit, ".", dirs_exist_ok=True)


def test_the_demo_prints_a_command_that_makes_the_same_sensor():
    result = run("demo")
    model = Path("clearwell-demo/simulated-bod5.cwm")
    made = model.read_bytes()
    assert "beats the last known value" in result.stdout
    assert f"Report: {model.with_suffix('.html')}" in result.stdout
    assert len(list(model.parent.glob("simulated-*.csv"))) == 5
    model.unlink()
    run(result.stdout.splitlines()[0].removeprefix("clearwell "))
    assert model.read_bytes() == made


def test_the_demo_in_chinese_has_chinese_columns_and_a_chinese_report():
    assert "--target 进水BOD5" in run("demo --language zh").stdout
    assert "出水总氮" in Path("clearwell-demo/simulated-basin.csv").read_text(encoding="utf-8")
    assert 'lang="zh"' in Path("clearwell-demo/simulated-bod5.html").read_text(encoding="utf-8")


def test_fit_says_what_it_assumed_and_keeps_standard_output_for_the_result():
    result = run(f"{FIT} --timezone Asia/Shanghai --json")
    assert json.loads(result.stdout)["tests"][0]["scored"] == 18
    assert 'Inputs known at their own time: "a", "b".' in result.stderr
    assert "Asia/Shanghai" in result.stderr
    assert "typically off by" in Path("sensor.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("word", "disagrees"), [("--analyser-mended", True), ("--process-changed", False)])
def test_update_takes_a_persons_word_on_a_disagreement(word, disagrees):
    rows = plant(120).with_columns(pl.col("y") + 40 * (pl.int_range(120) >= 90))
    for name, part in {"old": rows[:90], "new": rows[90:105], "newer": rows[105:]}.items():
        part.write_csv(f"{name}.csv")
    run(f"{FIT} --limit 170 --false-alarms 0.5")
    run(f"update sensor.cwm new.csv {word}")
    statuses = pl.read_csv(run("predict sensor.cwm newer.csv").stdout.encode())["status"]
    assert statuses.str.contains("disagrees").gather([0, -1]).to_list() == [False, disagrees]
    assert "kept to 0.5 false alarms a month" in Path("sensor.html").read_text(encoding="utf-8")


def test_update_refuses_both_words_on_a_disagreement(fitted):
    result = run("update sensor.cwm new.csv --analyser-mended --process-changed")
    assert result.exit_code == 2
    assert "not both" in result.stderr


def test_update_lets_a_sensor_go_on_from_new_rows_alone(fitted):
    run("predict sensor.cwm new.csv newer.csv --out whole.csv")
    assert "10 new or corrected results" in run("update sensor.cwm new.csv").stdout
    later = pl.read_csv(run("predict sensor.cwm newer.csv").stdout_bytes)
    assert later.columns == ["time", "prediction", "lower", "upper", "status", "measured", "from_inputs"]
    assert_same(later, pl.read_csv("whole.csv")[10:])
    assert json.loads(run("predict sensor.cwm newer.csv --json").stdout)[0]["time"] == "2024-03-11T00:00:00"


def test_a_repeated_list_option_adds_up():
    assert json.loads(run(f"{FIT} --inputs b --inputs a --json").stdout)["inputs"] == ["b", "a"]


def test_advice_says_that_it_is_for_a_person(fitted):
    assert "advice to a person" in run("advise sensor.cwm new.csv --want a=55").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target y", "absent.csv"),
        ("fit old.csv --target z", 'no column "z"'),
        (f"{FIT} --set robust", "KEY=VALUE"),
        (f"{FIT} --out nowhere/s.cwm", "Cannot write"),
        (f"{FIT} --out .", "Cannot write"),
        (f"{FIT} --out old.csv", "would replace the input"),
        (f"{FIT} --out new.csv", "is not a model file"),
        ("update sensor.cwm new.csv --out old.csv", "is not a model file"),
        ("predict sensor.cwm new.csv --out p.xlsx", "Use p.csv"),
        (f"{FIT} --out s.html", "the report's name"),
        ("predict sensor.cwm new.csv --out sensor.cwm", "would replace the input"),
        ("predict old.csv new.csv", "not a Clearwell model file"),
        ("predict absent.cwm new.csv", "Cannot open"),
        ("update sensor.cwm sensor.html", "sensor.html"),
        ("advise sensor.cwm new.csv --want a", "a column and a number"),
        ("demo --out old.csv", "Cannot make the folder"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_no_file(fitted, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(line)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_settings_are_read_as_people_type_them():
    typed = ["C=2", "rate=.5", "tol=1e-3", "hidden=18,10", "walk=False", "cell=gru", "width=None"]
    expected = {
        "C": 2,
        "rate": 0.5,
        "tol": 0.001,
        "hidden": [18, 10],
        "walk": False,
        "cell": "gru",
        "width": None,
    }
    assert parse_settings(typed) == expected


def test_help_loads_no_numerical_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "clearwell", "--help"], capture_output=True
    )
    assert b"predict" in done.stdout
    assert b"numpy" not in done.stderr
    assert b"polars" not in done.stderr
