import io
from datetime import datetime

import numpy as np
import polars as pl

from clearwell.records import read, write_csv


def frame(times, **columns):
    return pl.DataFrame({"time": times, **columns}, strict=False)


def test_written_text_never_starts_a_formula_and_names_come_back(tmp_path):
    names = ["=1+1", "-x", "'@y", "氨氮"]
    stream = io.BytesIO()
    write_csv(frame([datetime(2024, 1, 1)], **{name: [-1.5] for name in names}, note=["+cmd"]), stream)
    assert (
        stream.getvalue().decode()
        == "\ufefftime,'=1+1,'-x,''@y,氨氮,note\n2024-01-01,-1.5,-1.5,-1.5,-1.5,'+cmd\n"
    )
    (tmp_path / "tidy.csv").write_bytes(stream.getvalue())
    assert read(tmp_path / "tidy.csv").names == names


def test_times_of_day_are_written_as_iso_and_blanks_as_nothing():
    stream = io.BytesIO()
    write_csv(frame([datetime(2024, 1, 1), datetime(2024, 1, 1, 8)], COD=[np.nan, 2.0]), stream)
    assert stream.getvalue() == b"time,COD\n2024-01-01T00:00:00,\n2024-01-01T08:00:00,2.0\n"


def test_a_name_that_looks_like_a_pattern_is_only_a_name():
    frame, stream = pl.DataFrame({"^a b$": [1.5], "^c$": ["ok"]}), io.BytesIO()
    write_csv(frame, stream)
    assert stream.getvalue() == b"^a b$,^c$\n1.5,ok\n"
    assert read(frame).column("^a b$").values.tolist() == [1.5]
