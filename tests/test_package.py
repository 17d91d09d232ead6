import pydoc
import subprocess
import sys

import clearwell
from tests.plants import plant


def test_help_shows_the_public_calls():
    shown = pydoc.render_doc(clearwell, renderer=pydoc.plaintext)
    for call in "fit(data", "load(path", "read(*", "class Sensor", "class Table":
        assert call in shown


def test_the_default_model_predicts_without_the_libraries_that_are_slow_to_load(tmp_path):
    rows = plant(400)
    clearwell.fit(rows[:399], "y").save(tmp_path / "sensor.cwm")
    rows[399:].write_csv(tmp_path / "new.csv")
    command = [sys.executable, "-X", "importtime", "-m", "clearwell", "predict", "sensor.cwm", "new.csv"]
    done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numba" in loaded
    assert not loaded & {"sklearn", "scipy.optimize", "scipy.special", "matplotlib", "pandas", "pint"}
