import pickle
from pathlib import Path

import pytest

from clearwell import ClearwellError
from clearwell.fleet import read_config
from clearwell.fleet.job import FitJob

SENSOR = '[[sensor]]\nname = "north"\nfiles = "lab.csv"\ntarget = "y"\n'


@pytest.fixture
def config(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "fleet.toml").write_text(text, encoding=encoding)
        return read_config(tmp_path / "fleet.toml")

    return read


def test_a_sensors_own_options_override_the_defaults(config):
    plain, tuned, other = config(
        """
        [defaults]
        files = "lab.csv"
        target = "y"
        delay = "5d"
        model = "svr"
        set = { C = 3, gamma = 0.5 }
        day-first = true
        [[sensor]]
        name = "plain"
        [[sensor]]
        name = "tuned"
        set.C = 9
        limit = 10
        [[sensor]]
        name = "other"
        model = "bp"
        horizon = ["1h", "6h"]
        """,
        encoding="utf-8-sig",
    )
    assert (plain.settings, plain.request.delay, plain.reading["day_first"]) == (
        {"C": 3, "gamma": 0.5},
        "5d",
        True,
    )
    assert (tuned.settings, tuned.request.limit) == ({"C": 9, "gamma": 0.5}, 10)
    assert (other.settings, other.request.delay, other.request.horizon) == ({}, None, ["1h", "6h"])


def test_default_settings_that_name_no_model_reach_the_sensors_own(config):
    (spec,) = config("[defaults]\nset.hidden = 9\n" + SENSOR + 'model = "gru"')
    assert spec.settings == {"hidden": 9}


def test_month_first_overrides_a_default_day_first(config):
    (spec,) = config("[defaults]\nday-first = true\n" + SENSOR + "month-first = true")
    assert spec.reading["day_first"] is False


def test_a_name_is_no_pattern_and_a_tilde_is_the_home_folder(config, tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for name in ("tank [12]-lab.csv", "tank 1-lab.csv"):
        (tmp_path / name).touch()
    (spec,) = config(SENSOR.replace("north", "tank [12]").replace("lab.csv", "~/{name}-*.csv"))
    assert spec.find_files() == [tmp_path / "tank [12]-lab.csv"]


def test_a_folder_in_place_of_files_gets_advice(config, tmp_path):
    (tmp_path / "north").mkdir()
    (spec,) = config(SENSOR.replace("lab.csv", "{name}/"))
    with pytest.raises(ClearwellError, match=r'write "north/\*"'):
        spec.find_files()


def test_patterns_start_at_the_fleet_file_and_skip_lock_files(config, tmp_path):
    wanted = ["north/2024/a.xlsx", "north/b.xlsx", "lab [final].csv"]
    for name in [*wanted, "north/~$b.xlsx", "north/.hidden.xlsx", "south/c.xlsx"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (spec,) = config(
        SENSOR.replace('"lab.csv"', """["{name}/**/*.xlsx", "lab [final].csv", 'north\\b.xlsx']""")
    )
    assert spec.find_files() == [tmp_path / name for name in wanted]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SENSOR + 'imputs = "a"',
            'sensor 1 ("north"): imputs: there is no such setting. Did you mean inputs?',
        ),
        (SENSOR + "delay = 5", '("north"): delay: '),
        (SENSOR + "inputs = [1]", "inputs: it must be text in quotation marks, or a list of such"),
        (SENSOR + 'delay = "soon"', '): delay: "soon" is not a duration'),
        (SENSOR + 'ahead = "a"', "for a forecast"),
        (SENSOR + "limit = true", '("north"): limit: '),
        (SENSOR + "limit = 1\nfloor = 2", "floor 2 must be below limit 1"),
        (SENSOR + 'model = "gasvr"', "Did you mean ga-svr?"),
        (SENSOR + 'model = "svr"\nset = { cost = 2 }', 'no setting "cost"'),
        (SENSOR + 'model = "svr"\nset = { C = -2 }', "C must be a number above 0, not -2"),
        (SENSOR + 'model = "gru"\nset.optimizer = "Adm"', "optimizer must be one of"),
        (SENSOR + 'encoding = "chinese-ansi"', 'no encoding "chinese-ansi"'),
        (SENSOR + "day_first = true\nmonth_first = true", "disagree"),
        ("[defaults]\nset.hidden = 9\n" + SENSOR + 'model = "svr"', 'no setting "hidden"'),
        (SENSOR + 'timezone = "Mars"', "Mars"),
        (SENSOR + "seed = -1", "seed must be from 0"),
        (SENSOR + "year = 25", "year: it must be at least 1901"),
        (SENSOR + SENSOR.replace("north", "North"), 'sensor 2 ("North"): an earlier sensor has this name'),
        (SENSOR.replace('target = "y"', ""), "it has no target"),
        (SENSOR.replace("[[sensor]]", "[sensor]"), "needs a line [[sensor]]"),
        (SENSOR.replace("[[sensor]]", "[[sensors]]"), "needs a line [[sensor]]"),
        ('delay = "5d"\n' + SENSOR, "delay: this is out of place"),
        (SENSOR.replace('"y"', "y"), "line 4"),
        (
            "[defaults]\nmodle = 'svr'\n" + SENSOR,
            "[defaults]: modle: there is no such setting. Did you mean model?",
        ),
        ("", "needs a line [[sensor]]"),
        *(
            (SENSOR.replace("north", name), "cannot be given to its files")
            for name in ("../up", "Index", "nul", "a.")
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(config, text, message):
    with pytest.raises(ClearwellError, match=r"fleet\.toml") as error:
        config(text)
    assert message in str(error.value)


def test_every_sensor_with_a_mistake_is_named_at_once(config):
    with pytest.raises(ClearwellError, match=r"(?s)sensor 1 .*sensor 3 "):
        config(SENSOR + "seed = 'x'\n" + SENSOR + SENSOR.replace("north", "a/b"))


def test_a_file_that_is_missing_or_not_utf8_says_so(config, tmp_path):
    with pytest.raises(ClearwellError, match="Cannot open"):
        read_config(Path(tmp_path, "absent.toml"))
    with pytest.raises(ClearwellError, match="Save it as UTF-8"):
        config(SENSOR.replace("north", "北厂"), encoding="gb18030")


def test_a_job_holds_no_path_so_that_a_worker_on_another_system_can_open_it(config, tmp_path):
    (tmp_path / "lab.csv").write_text("y\n1\n")
    (spec,) = config(SENSOR + 'exclude = "2024-03-01..2024-03-10"\nsame = ["old=y"]')
    assert b"pathlib" not in pickle.dumps(FitJob.pack(spec, "en").run)
    assert spec.reading["same"] == ["old=y"]


def test_a_formula_is_checked_before_any_work(tmp_path):
    path = tmp_path / "fleet.toml"
    sensor = '[[sensor]]\nname = "a"\nfiles = "a.csv"\ntarget = "y"\ncalc = ["x = [a] * %s"]\n'
    path.write_text(sensor % "[b]")
    assert list(read_config(path)[0].reading["calc"]) == ["x = [a] * [b]"]
    path.write_text(sensor % "b")
    with pytest.raises(ClearwellError, match=r"sensor 1 .*at character 11"):
        read_config(path)
