"""Over generated files: rows are merged only if nothing tells them apart, and every cell is accounted for."""

import csv
import io
import random
from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import openpyxl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from clearwell.records import Loaded, read
from clearwell.records.context import AmbiguousFormatError
from clearwell.report.omissions import list_cells

# The names that a column may have, known to Clearwell or not, and its entries.
PLACES = ["Site", "Loccode", "Wo", "Client ID"], ["North weir", "South weir", "Lagoon"]
TESTS = ["Parameter", "Acode", "Was", "Bestimmung"], ["NH4", "TSS", "Chloride", "BOD5"]
KINDS = ["Sample type", "Fraction", "Art"], ["Grab", "Composite"]
DAYS = [str(date(2025, 3, 13) + timedelta(k)) for k in range(12)]


def save(grid, *, workbook=False):
    if workbook:
        book, stream = openpyxl.Workbook(), io.BytesIO()
        for row in grid:
            book.active.append([cell or None for cell in row])
        book.save(stream)
        return Loaded("lab.xlsx", stream.getvalue())
    text = io.StringIO()
    csv.writer(text).writerows(grid)
    return Loaded("lab.csv", text.getvalue().encode())


def make_export(chance):
    """A laboratory's rows, each with a result of its own, and what each result was of."""
    facets = [facet for facet in (PLACES, TESTS, KINDS) if chance.random() < 0.7]
    series = {tuple(chance.choice(entries) for _, entries in facets) for _ in range(chance.randint(1, 8))}
    rows = []
    for of in sorted(series):
        for day in chance.sample(DAYS, chance.choice([1, 2, 6, 12])):
            rows += [(day, of)] * chance.choice([1, 1, 1, 1, 2])
    rows = chance.choice([rows, sorted(rows)])
    truth = {k + 10.25: row for k, row in enumerate(rows)}
    grid = [["Date", *(chance.choice(names) for names, _ in facets), "Result", "Lab no", "Analyst"]]
    grid += [
        [day, *of, str(n), f"L{n * 4:.0f}", chance.choice(["Kim", "Lee"])] for n, (day, of) in truth.items()
    ]
    return grid, truth


@settings(max_examples=120)
@given(st.integers())
def test_rows_are_merged_only_if_nothing_tells_them_apart(seed):
    grid, truth = make_export(random.Random(seed))
    try:
        table = read(save(grid), timezone="UTC")
    except AmbiguousFormatError:  # it asked, and is answered
        table = read(save(grid), place=grid[0][1:-3], timezone="UTC")
    together = defaultdict(set)
    for column in table.columns:
        for number in column.reported().numbers:
            day, of = truth.pop(number)
            together[column.name, day].add(of)
    assert not truth  # each sample is kept
    assert all(len(kinds) == 1 for kinds in together.values())


def make_messy_sheet(chance):
    """Cells in which every number is different, with whatever a sheet gathers over the years."""
    numbers = (f"{k}.25" for k in range(100, 10_000))
    long = chance.random() < 0.5

    def result():
        return chance.choice(["{}"] * 8 + ["<{}", ">{}", "{} (?)", "see note", "", "n/a"]).format(
            next(numbers)
        )

    def make_row(day):
        if long:
            test, status = (
                chance.choice(["COD"] * 4 + ["TP"] * 4 + [""]),
                chance.choice(["Good"] * 5 + ["Bad"]),
            )
            return [day, test, result(), status, next(numbers), chance.choice(["", "cloudy"])]
        return [day, result(), result(), chance.choice(["dry", "wet", "dry", next(numbers)])]

    header = ["Date", "Parameter", "Result", "Quality", "Dilution", "Comment"]
    rows = [make_row(day) for day in DAYS for _ in range(chance.randint(1, 2))]
    for cell in chance.sample(["", "31st", "Average", "2052-03-19", "2025-09-18"], 2):
        rows.insert(chance.randint(3, len(rows) - 3), make_row(cell))
    grid = [header if long else ["Date", "COD (mg/L)", "TP (mg/L)", "Sky"], *rows, ["Signed"]]
    if not long and chance.random() < 0.3:
        grid = [list(column) for column in zip(*grid[:-1], strict=True)]
    titles = [["North works"], ["Range", next(numbers), "Exported", "2025-04-01"], []]
    margin = [""] * chance.randint(0, 2)
    return [[*margin, *row] for row in titles[: chance.randint(0, 3)] + grid]


@settings(max_examples=120)
@example(0, True)
@example(9253873, False)
@given(st.integers(), st.sampled_from([False] * 7 + [True]))
def test_every_cell_is_read_or_listed_at_its_address(seed, workbook):
    grid = make_messy_sheet(random.Random(seed))
    table = read(save(grid, workbook=workbook), place="none", timezone="UTC")
    cells = {
        f"{openpyxl.utils.get_column_letter(column)}{row}": cell
        for row, line in enumerate(grid, 1)
        for column, cell in enumerate(line, 1)
        if cell
    }
    assert table.account.cells == len(cells)
    for address, text in list_cells(table.account).select("cell", "text").rows():
        assert cells.pop(address) == text
    read_numbers = np.concatenate([column.reported().numbers for column in table.columns])
    numbers = [float(cell.strip("<>")) for cell in cells.values() if cell.endswith(".25")]
    assert sorted(numbers) == sorted(read_numbers[~np.isnan(read_numbers)])
    understood = {
        *DAYS,
        "2025-09-18",
        "COD",
        "TP",
        "Good",
        "Bad",
        "n/a",
        "Date",
        "Parameter",
        "Result",
        "Quality",
    }
    understood |= {"COD (mg/L)", "TP (mg/L)", "Sky", "Dilution", "Comment"}
    assert {cell for cell in cells.values() if not cell.endswith(".25")} <= understood
