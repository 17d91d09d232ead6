import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clearwell
from clearwell import ClearwellError, Sensor, models
from clearwell.errors import ClearwellWarning
from clearwell.language import find_language, translate
from clearwell.sensor.ensemble import blends, registry
from clearwell.sensor.features import columns
from clearwell.sensor.storage.archive import read_archive, write_archive
from tests.plants import assert_same, plant

FRAME = plant(130)


@pytest.fixture(scope="module")
def stored():
    return clearwell.fit(plant(40), "y", model="svr").to_bytes()


def rewritten(stored, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(stored)) as old, zipfile.ZipFile(out, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return out.getvalue()


def test_the_notes_of_a_saved_sensor_can_still_be_translated(stored):
    sensor, chinese = Sensor.from_bytes(stored), find_language("zh")
    assert sensor.provenance.assumptions[0] == 'Target "y": a soft sensor, results known after 1d.'
    assert translate(sensor.provenance.assumptions[0], chinese).startswith("目标变量“y”：软测量")
    assert translate(sensor.validations[0].members[1], chinese) == "线性回归（不用实测值）"
    assert sensor.to_bytes() == stored


def test_the_file_is_json_and_plain_arrays(stored):
    with zipfile.ZipFile(io.BytesIO(stored)) as archive:
        assert json.loads(archive.read("sensor.json"))["format"] == 3
        arrays = [np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]]
    assert {array.dtype.kind for array in arrays} <= set("fiub")


def test_a_newer_file_asks_for_an_upgrade(stored):
    newer = rewritten(stored, "sensor.json", lambda text: text.replace(b'"format": 3', b'"format": 99'))
    with pytest.raises(ClearwellError, match="Upgrade Clearwell"):
        Sensor.from_bytes(newer)


def edited(stored, place, change):
    """The file with `change` applied to the value at a dotted `place` in its document."""
    document = holder = read_archive(stored)
    *path, last = (int(key) if key.isdigit() else key for key in place.split("."))
    for key in path:
        holder = holder[key]
    holder[last] = change(holder[last])
    return write_archive(document)


def test_a_file_can_name_no_class_but_ours_and_hold_no_pickle(stored):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    foreign = {"module": "subprocess", "class": "Popen", "fields": {}}
    for content in (
        edited(stored, "sensor.model.estimator", lambda _: foreign),
        rewritten(stored, "arrays/0.npy", lambda _: pickled.getvalue()),
    ):
        with pytest.raises(ClearwellError, match="damaged"):
            Sensor.from_bytes(content)


@pytest.mark.parametrize(
    ("place", "change", "cause"),
    [
        ("task.target.delay", lambda _: "5d", "task.target.delay"),
        ("task.target.delay", lambda delay: -delay, "task.target.delay"),
        ("task.target.delay", lambda _: 0, "known only after"),
        ("task.target.spacing", lambda _: 0, "spacing"),
        ("task.inputs", lambda inputs: inputs[1:], "each signal should have a history"),
        ("task.horizons", lambda _: [5], "whole steps"),
        ("history.0.bins.times", lambda times: times[::-1], "rising order"),
        ("history.1.bins.usable", lambda values: values[1:], "one entry for each time"),
        ("history.1.raw.values", lambda values: values.astype(int), "array of float64"),
        ("issued.0.learned_until", lambda _: 0, "hold what was learned"),
        ("issued.0.prediction", lambda values: values * np.nan, "finite"),
        ("conventions.timezone", lambda _: "Mars", "time zone"),
        ("model.estimator", lambda _: "svm", 'no model "svm"'),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused_with_its_place(stored, place, change, cause):
    with pytest.raises(ClearwellError, match=f"damaged.*{cause}"):
        Sensor.from_bytes(edited(stored, f"sensor.{place}", change))


def assert_learned_again(content, like):
    with pytest.warns(ClearwellWarning, match="learned again"):
        sensor = Sensor.from_bytes(content)
    assert_same(sensor.predict(FRAME[120:121]), like.predict(FRAME[120:121]), ["prediction"])
    return sensor


@pytest.mark.filterwarnings("error")
def test_a_bad_tree_index_is_never_followed():
    sensor = clearwell.fit(FRAME[:120], "y", model=models.ExtraTrees(min_leaf=5), settings={"filter": False})
    fitted = "fitted.0.content.ensemble.fields.members.0.fields.fitted"
    place = f"{fitted}.fields.predictor.learned.forest_.fields.child"
    relearned = assert_learned_again(edited(sensor.to_bytes(), place, lambda child: child + 30_000), sensor)
    assert Sensor.from_bytes(relearned.to_bytes()).model.estimator.min_leaf == 5


def test_members_are_learned_again_when_two_features_have_changed_places(monkeypatch):
    content = clearwell.fit(FRAME[:120], "y", model="linear").to_bytes()
    levels = columns._levels
    monkeypatch.setattr(columns, "_levels", lambda *given: levels(*given)[::-1])
    assert_learned_again(content, clearwell.fit(FRAME[:120], "y", model="linear"))


def test_members_are_learned_again_when_a_class_has_another_name():
    sensor = clearwell.fit(FRAME[:120], "y", model="linear")
    ensemble = type(sensor.engine.horizon_models[0].ensemble)
    name, ensemble.__name__ = ensemble.__name__, "Training"
    try:
        content = sensor.to_bytes()
    finally:
        ensemble.__name__ = name
    assert_learned_again(content, sensor)


def test_a_model_with_other_members_keeps_what_was_issued(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(registry, "make_blend", lambda *given: blends.make_blend(*given)[:3])
        before = clearwell.fit(FRAME[:120], "y")
    with pytest.warns(ClearwellWarning, match="learned again"):
        after = Sensor.from_bytes(before.to_bytes())
    assert_same(after.predict(FRAME[:120]), before.predict(FRAME[:120]))
    rows = after.predict(FRAME[120:])
    assert (rows["prediction"] - rows["measured"]).abs().mean() < 3


@given(share=st.floats(0, 0.999), flip=st.booleans())
def test_damage_is_refused_or_harmless(stored, share, flip):
    at = int(share * len(stored))
    damaged = stored[:at] + (bytes([stored[at] ^ 0xFF]) + stored[at + 1 :] if flip else b"")
    try:
        outcome = Sensor.from_bytes(damaged).to_bytes()
    except ClearwellError as error:
        outcome = "damaged" in str(error)
    assert outcome in (True, stored)


def test_an_interrupted_save_leaves_the_old_file(stored, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "s.cwm").write_bytes(b"old")
    monkeypatch.setattr("os.fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Sensor.from_bytes(stored).save(tmp_path / "s.cwm")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"s.cwm": b"old"}
