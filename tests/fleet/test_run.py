import json
import os
import shutil
import signal
from contextlib import chdir, nullcontext
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal

import clearwell
from clearwell import fleet, progress
from clearwell.fleet.output import OutputFolder
from clearwell.jobs import cluster as clusters
from tests.cluster import PATIENCE, cluster_in
from tests.commands import run
from tests.plants import plant, with_values

ROWS = 40


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_config(a="", b="", c="")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("fleet")):
        write_config(a="", b="", c="")
        return run("fleet fleet.toml --out out"), Path("out").absolute()


@pytest.fixture
def fitted(folder, first_run):
    """What the first run printed. Its output is now in this test's folder."""
    result, out = first_run
    shutil.copytree(out, "out")
    return result


def write_config(**sensors):
    lines = ['[defaults]\nfiles = "{name}.csv"\ntarget = "y"\nmodel = "svr"\ndelay = "2d"']
    for seed, (name, options) in enumerate(sensors.items()):
        plant(90, seed=seed)[:ROWS].write_csv(f"{name}.csv")
        lines.append(f'[[sensor]]\nname = "{name}"\n{options}')
    Path("fleet.toml").write_text("\n".join(lines), encoding="utf-8")


def sensors():
    return {
        each["name"]: each for each in json.loads(run("fleet fleet.toml --out out --json").stdout)["sensors"]
    }


def refitted():
    return [name for name, sensor in sensors().items() if not sensor["unchanged"]]


def index():
    return Path("out/index.html").read_text(encoding="utf-8")


def after_each_sensor(action):
    def watcher(description, total):
        return nullcontext(lambda done: action() if description == "Fitting sensors" else None)

    return progress.watched_by(watcher)


def test_a_fleet_writes_what_fit_would(fitted):
    run("fit b.csv --target y --model svr --delay 2d --out b.cwm")
    assert fitted.exit_code == 0
    assert "3 fitted, 0 unchanged, 0 failed." in fitted.stdout
    for name in ("b.cwm", "b.html"):
        assert Path("out", name).read_bytes() == Path(name).read_bytes()
    assert 'href="./b.html"' in index()


def test_the_index_shows_baselines_faults_and_failures():
    write_config(
        good='model = "linear"\nset.robust = true', weak='model = "last-value"', stuck="", broken="", gone=""
    )
    with_values(plant(ROWS), "a", slice(None), 7.0).write_csv("stuck.csv")
    Path("broken.csv").write_text("time,<b>x</b>\n2024-01-01,1\n2024-01-02,2\n")
    Path("gone.csv").unlink()
    result, found = run("fleet fleet.toml --out out"), sensors()
    assert result.exit_code == 1
    assert 'broken failed: broken.csv: no column "y"' in result.stderr
    assert 'gone failed: No file matches "gone.csv"' in result.stderr
    assert sorted(path.stem for path in Path("out").glob("*.cwm")) == ["good", "stuck", "weak"]
    assert found["good"]["rmse"] < found["good"]["last_value_rmse"]
    assert found["weak"]["grade"] == "poor"
    poor = sum(each["grade"] == "poor" for each in found.values())
    for text in ("2 failed", f"{poor} beat neither", "is 7 throughout", "&lt;b&gt;x", "No file matches"):
        assert text in index()
    assert "<b>" not in index()
    assert "so few prove little" in found["good"]["cautions"][0]
    assert f"<li>{found['good']['cautions'][0]}</li>" in index()


def test_a_second_run_fits_only_what_changed(fitted, monkeypatch):
    first = index()
    os.utime("a.csv", (0, 0))
    assert refitted() == []
    assert index() == first
    write_config(a="", b="set.C = 5", c="")
    assert refitted() == ["b"]
    plant(ROWS + 1, seed=2).write_csv("c.csv")
    assert refitted() == ["c"]
    Path("out/a.cwm").unlink()
    Path("out/.fleet/b.json").write_text("[")
    assert refitted() == ["a", "b"]
    monkeypatch.setattr("clearwell.fleet.job.__version__", "99")
    assert refitted() == ["a", "b", "c"]


@pytest.mark.parametrize("name", ["b.cwm", "b.html"])
def test_a_file_that_was_cut_short_or_altered_is_built_again(fitted, name):
    path = Path("out", name)
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:100] + bytes([whole[100] ^ 1]) + whole[101:]):
        path.write_bytes(damaged)
        assert refitted() == ["b"]
        assert path.read_bytes() == whole
    assert refitted() == []


@pytest.mark.parametrize("record_lost", [False, True])
def test_what_update_added_to_a_model_is_kept_when_it_is_built_again(fitted, record_lost):
    if record_lost:
        Path("out/.fleet/a.json").unlink()
    plant(90, seed=0)[ROWS:].write_csv("new.csv")
    assert run("update out/a.cwm new.csv").exit_code == 0
    updated = Path("out/a.cwm").read_bytes()
    result = run("fleet fleet.toml --out out")
    (copy,) = Path("out/replaced").iterdir()
    assert copy.read_bytes() == updated
    assert copy.name in result.stderr
    assert "1 fitted, 2 unchanged" in result.stdout


def test_a_sensor_that_now_fails_keeps_its_earlier_model(fitted):
    model, rows = Path("out/a.cwm").read_bytes(), Path("a.csv").read_bytes()
    Path("a.csv").write_bytes(b"")
    assert sensors()["a"]["grade"] == "failed"
    assert Path("out/a.cwm").read_bytes() == model
    assert "earlier model file is still here" in index()
    Path("a.csv").write_bytes(rows)
    assert refitted() == []


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_loses_no_finished_sensor(stop, monkeypatch):
    save = OutputFolder.save
    with monkeypatch.context() as patch:
        patch.setattr(
            OutputFolder,
            "save",
            lambda output, p: signal.raise_signal(stop) if p.summary.name == "b" else save(output, p),
        )
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background test run ignores it
        assert run("fleet fleet.toml --out out").exit_code == 130
        signal.signal(signal.SIGINT, before)
    assert "stopped with 2 still to fit" in index()
    assert refitted() == ["b", "c"]


def test_a_mistake_in_the_last_sensor_stops_all_work():
    write_config(a="", b='model = "nonesuch"')
    result = run("fleet fleet.toml --out out")
    assert result.exit_code == 2
    assert not Path("out").exists()


def test_an_input_is_never_replaced():
    write_config(a='files = "a.html"')
    Path("a.csv").rename("a.html")
    assert "would replace a.html" in run("fleet fleet.toml --out .").stderr


def test_a_dask_cluster_gives_the_local_predictions_even_if_a_worker_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_TIMEOUT", PATIENCE)
    models = ["auto", "bp", "svr", "rbf", "wavelet", "bagged-rbf"]
    write_config(**{f"s{number}": f'model = "{model}"' for number, model in enumerate(models)})
    compare = "compare s0.csv --target y --models bp --runs 2 --json"
    assert run("fleet fleet.toml --out local").exit_code == 0
    with cluster_in(tmp_path / "elsewhere") as cluster:
        victim, _ = cluster.add_workers(2, TZ="Asia/Tokyo")
        with after_each_sensor(victim.kill):
            fleet.run_fleet(fleet.read_config("fleet.toml"), "out", cluster.address)
        assert victim.wait(PATIENCE) != 0
        studies = [
            json.loads(run(line).stdout) for line in (compare, f"{compare} --scheduler {cluster.address}")
        ]
    for number in range(len(models)):
        local, remote = (clearwell.load(f"{out}/s{number}.cwm") for out in ("local", "out"))
        new = plant(90, seed=number)[ROWS : ROWS + 10]
        assert_frame_equal(remote.predict(new), local.predict(new), check_exact=True)
        assert remote.conventions == local.conventions
    here, there = ([row["rmse"] for row in study["summary"]] for study in studies)
    assert here == there


def test_a_chinese_index_words_failures_and_unchanged_sensors_as_it_did_at_first():
    write_config(a="", b='target = "absent"')
    pages = []
    for _ in range(2):
        assert "b failed: " in run("fleet fleet.toml --out out --language zh").stderr
        pages.append(Path("out/index.html").read_text(encoding="utf-8"))
    assert "1 个失败" in pages[0]
    assert "column" not in pages[0].partition("<body>")[2]
    assert pages[0] == pages[1]
    assert 'lang="zh"' in Path("out/a.html").read_text(encoding="utf-8")
