"""A random table in a random layout is read back, and no file gives anything but a table or a message."""

import csv
import io
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

from clearwell.errors import ClearwellError
from clearwell.records import findings, read
from clearwell.records.summary import summarize

NAMES = ["Flow", "COD in", "COD out", "NH4-N", "pH", "进水量", "出水总磷", "Trübung", "AI_204.PV"]
SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%Y年%m月%d日", "%B %d, %Y"]
SAMPLES = sorted(path for path in (Path(__file__).parent / "samples").glob("*.*") if path.stem[0] != ".")


def read_bytes(data, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "plant").write_bytes(data)
        return read(Path(folder, "plant"), timezone="UTC", **options)


@st.composite
def tables(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=5, unique=True))
    step = draw(st.sampled_from([timedelta(minutes=15), timedelta(hours=2), timedelta(1), timedelta(7)]))
    start = datetime(draw(st.integers(1995, 2035)), draw(st.integers(1, 12)), draw(st.integers(13, 28)))
    number = st.integers(-5_000, 5_000_000).map(lambda hundredths: hundredths / 100)
    first = draw(st.tuples(*[number] * len(names)))
    rest = draw(st.lists(st.tuples(*[st.none() | number] * len(names)), max_size=15))
    return names, [(start + k * step, *row) for k, row in enumerate([first, *rest])]


@st.composite
def files(draw, names, rows):
    def sometimes():
        return draw(st.booleans())

    separator, in_workbook = draw(st.sampled_from(",;\t|")), draw(st.integers(0, 4)) == 0
    marks = str.maketrans(",.", draw(st.sampled_from([",.", ".,", " ,", "'."])))
    digits, blank = draw(st.sampled_from([".2f", ",.2f"])), draw(st.sampled_from(["", "-", "NaN", "/"]))
    spelling = draw(st.sampled_from(SPELLINGS))
    if any(row[0].time() != datetime.min.time() for row in rows):
        spelling += draw(st.sampled_from([" %H:%M", " %I:%M:%S %p"]))
    body = [
        [
            time.strftime(spelling),
            *(blank if v is None else format(v, digits).translate(marks) for v in values),
        ]
        for time, *values in draw(st.permutations(rows))
    ]
    header = [draw(st.sampled_from(["Date", "Timestamp", "监测时间"])), *names]
    shape = draw(st.sampled_from(["wide", "long", "transposed"]))
    if shape == "long":
        grid = [[row[0], name, cell] for row in body for name, cell in zip(names, row[1:], strict=True)]
        grid.insert(0, [header[0], "Tag", "Value"])
    else:
        units = [["Unit"] + ["mg/L"] * len(names)] * sometimes()
        grid = [header, *units, *body, *[["Average"] + ["1"] * len(names)] * sometimes()]
        grid = [list(column) for column in zip(*grid, strict=True)] if shape == "transposed" else grid
    grid = [["North works"], []][: draw(st.integers(0, 2))] + grid + [[]] * sometimes()
    grid = [["", *row] for row in grid] if sometimes() else grid

    if in_workbook:
        book, stream = openpyxl.Workbook(), io.BytesIO()
        for row in grid:
            book.active.append([cell or None for cell in row])
        book.save(stream)
        return stream.getvalue()
    text = io.StringIO()
    quoting, ending = (
        draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        draw(st.sampled_from(["\n", "\r\n"])),
    )
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(grid)
    encodings = ["utf-8", "utf-8-sig", "utf-16"] + ["gb18030"] * ("Trübung" not in names)
    return text.getvalue().encode(draw(st.sampled_from(encodings)))


@settings(max_examples=200)
@given(st.data())
def test_a_random_table_in_a_random_layout_is_read_back(data):
    names, rows = data.draw(tables())
    tidy = read_bytes(data.draw(files(names, rows))).to_polars()
    assert tidy.columns == ["time", *names]
    assert tidy.rows() == rows


def survives(data):
    with suppress(ClearwellError):
        table = read_bytes(data)
        assert len(table.to_polars()) > 0
        assert summarize(table)["rows"] > 0
        findings(table, table.names[0])


@settings(max_examples=100)
@given(
    st.sampled_from([b"", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\0", b"\xff\xfe", b"<table><tr>"]),
    st.binary(),
)
def test_arbitrary_bytes_give_a_table_or_a_message(start, rest):
    survives(start + rest)


CELLS = [
    "",
    "Date",
    "Time",
    "Year",
    "Month",
    "Day",
    "Hour",
    "Tag",
    "Value",
    "Unit",
    "Status",
    "Site",
    "COD",
    "mg/L",
]
CELLS += [
    "1",
    "13",
    "2024",
    "45311",
    "1.234",
    "1,5",
    "-1e308",
    "inf",
    "ND",
    "<1",
    "N",
    "Bad",
    "Total",
    '"',
    "²",
]
CELLS += ["2024-01-20", "3/4/24", "13/1", "1月", "5日", "08:00", "2024-01-20 08:00+01:00", "Jan 2024"]


@settings(max_examples=300)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=5), max_size=6))
def test_arbitrary_cells_give_a_table_or_a_message(rows):
    survives("\n".join(map(";".join, rows)).encode())


@settings(max_examples=60)
@given(st.sampled_from(SAMPLES), st.floats(0, 1), st.integers(0, 200), st.binary(max_size=8))
def test_a_damaged_sample_gives_a_table_or_a_message(path, where, lost, added):
    data = path.read_bytes()
    at = int(where * len(data))
    survives(data[:at] + added + data[at + lost :])
