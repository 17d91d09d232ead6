import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import clearwell
from clearwell import ClearwellError, Sensor
from tests.plants import plant


@pytest.fixture(scope="module")
def stored():
    return clearwell.fit(plant(40), "y", model="svr").to_bytes()


def rewritten(stored, name, change):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(stored)) as old, zipfile.ZipFile(out, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))
    return out.getvalue()


def test_the_file_is_json_and_plain_arrays(stored):
    with zipfile.ZipFile(io.BytesIO(stored)) as archive:
        assert json.loads(archive.read("sensor.json"))["format"] == 1
        arrays = [np.load(archive.open(name), allow_pickle=False) for name in archive.namelist()[1:]]
    assert {array.dtype.kind for array in arrays} <= set("fiub")


def test_a_newer_file_asks_for_an_upgrade(stored):
    newer = rewritten(stored, "sensor.json", lambda text: text.replace(b'"format": 1', b'"format": 99'))
    with pytest.raises(ClearwellError, match="Upgrade Clearwell"):
        Sensor.from_bytes(newer)


def test_a_file_can_name_no_class_but_ours_and_hold_no_pickle(stored):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}]), allow_pickle=True)
    for content in (
        rewritten(stored, "sensor.json", lambda text: text.replace(b'"kind": "Engine"', b'"kind": "Popen"')),
        rewritten(stored, "arrays/0.npy", lambda _: pickled.getvalue()),
    ):
        with pytest.raises(ClearwellError, match="damaged"):
            Sensor.from_bytes(content)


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
