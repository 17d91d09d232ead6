from datetime import date, datetime, time, timedelta

import pytest

from clearwell.errors import ClearwellError
from clearwell.records import FileConventions, parse_time, read


@pytest.fixture
def times(text, contents):
    """The times that cells are read as, in the order of their rows."""

    def read_times(*cells, header="Date", **options):
        found = contents(
            text(f"{header}\tCOD", *(f"{cell}\t{k}.5" for k, cell in enumerate(cells)), **options)
        )
        return [time for _, time in sorted(zip(found["COD"], found["time"], strict=True))]

    return read_times


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-20", "2024/1/20", "2024.01.20", "20240120", "20/01/2024", "1/20/24", "20.1.2024", "45311"),
        *("20-Jan-24", "20JAN2024", "Jan 20, 2024", "Saturday, January 20th, 2024", "20. Januar 2024"),
        *(
            "20 de enero de 2024",
            "2024年1月20日",
            "2024年01月20日 星期六",
            "２０２４／１／２０",
            "2024-Jan-20",
        ),
        *("samedi 20 janvier 2024", "Samstag, 20. Januar 2024", "sábado, 20 de enero de 2024"),
        *("D-20/1/24", "Sa 20.01.2024", "2024-01-19 24:00", "1/20/2024 12:00:00 AM", "2024年1月19日24时"),
    ],
)
def test_a_date_is_read_in_its_usual_spellings(times, cell):
    assert times(cell) == ["2024-01-20"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-20T14:30", "2024-01-20 14:30:00.000", "1/20/2024 2:30 PM", "20/01/2024 2:30:00 p.m."),
        *(
            "2024/1/20 下午 2:30:00",
            "2024年1月20日14时30分",
            "202401201430",
            "20240120143000",
            "20240120T143000Z",
        ),
        *(
            "45311.6041667",
            "1705761000",
            "1705761000000",
            "2024-01-20T22:30:00+08:00",
            "2024-01-20 09:30-05:00",
        ),
        *("20.01.2024 14.30", "20.01.2024 14:30 Uhr", "14:30 20/01/2024", "Sat Jan 20 14:30:00 2024"),
        *("20JAN2024:14:30:00", "2024-01-20 14:29:59.999", "2024-01-20 13:30-14:30", "20/01/2024 14h30"),
    ],
)
def test_a_time_is_read_in_its_usual_spellings(times, cell):
    assert times(cell) == ["2024-01-20 14:30"]


@pytest.mark.parametrize("cell", ["2024-03", "2024年3月", "Mar-24", "March 2024", "03/2024", "202403"])
def test_a_month_stands_at_its_first_day(times, cell):
    assert times(cell) == ["2024-03-01"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date\tTime", "20/01/2024\t14:30"),
        ("Time\tDate", "2:30 PM\t2024-01-20"),
        ("Date\tTime", "2024-01-20\t1430"),
        ("Date\tTime", "45311\t0.604166667"),
        ("Date\tHour", "2024-01-20\t1430"),
        ("yr\tmo\tdy\thr\tmin", "24\t1\t20\t14\t30"),
        ("TimeString\tTime_ms", "20.01.2024 14:30:00\t45311604166,7"),
        ("Date\tHour\tMinute", "2024-01-20\t14\t30"),
        ("Year\tMonth\tDay\tHour\tMinute", "2024\tJan\t20\t14\t30"),
        ("年\t月\t日\t时间", "2024\t1\t20\t14:30"),
        ("year\tdoy\ttime", "2024\t20\t1430"),
        ("Date\tTimestamp", "2024-01-20\t2024-01-20 14:30"),
        ("Report date\tSample date", "2024-01-25\t2024-01-20 14:30"),
    ],
)
def test_a_time_may_be_split_over_columns(times, header, row):
    assert times(row, header=header) == ["2024-01-20 14:30"]


def test_a_merged_date_holds_for_its_hours(times):
    rows = ("2024-01-20\t23", "\t24", "2024-01-21\t1", "\t2")
    assert times(*rows, header="Date\tHour") == [
        "2024-01-20 23:00",
        "2024-01-21",
        "2024-01-21 01:00",
        "2024-01-21 02:00",
    ]


def test_a_log_that_runs_past_midnight_goes_on_into_the_next_day(times):
    rows = ("2024-01-20\t20:00", "\t22:00", "\t0:00", "\t2:00", "2024-01-21\t20:00")
    assert times(*rows, header="Date\tTime")[1:4] == ["2024-01-20 22:00", "2024-01-21", "2024-01-21 02:00"]
    newest_first = [f"2024-01-20 {hour}:00" for hour in (23, 12, 10)]
    assert times(*newest_first) == newest_first


def test_the_header_may_give_the_order_or_the_zone(times):
    assert times("03/04/2024", header="Date (dd/mm/yyyy)") == ["2024-04-03"]
    assert times("2024-01-20 08:00", header="Time (UTC)", timezone="Asia/Shanghai") == ["2024-01-20 16:00"]


def test_a_date_far_from_its_neighbours_is_kept_and_named(text):
    days = [f"2024-01-{day:02},1" for day in range(1, 30)]
    days[9] = "2023-01-10,1"
    assert "row 11" in " ".join(text("Date,COD", *days).decisions)


@pytest.mark.parametrize(("header", "cell"), [("Date of sampling", "first week"), ("When", "2024~01~20")])
def test_dates_that_cannot_be_read_never_give_a_table_without_times(times, header, cell):
    with pytest.raises(ClearwellError, match="cannot be read"):
        times(cell, header=header)


def test_a_workbooks_times_of_day_are_added_to_its_dates(workbook, contents):
    rows = [[date(2024, 1, 20), time(8), 1], [date(2024, 1, 20), timedelta(hours=24), 2]]
    table = read(workbook(Data=[["Date", "Time", "COD"], *rows]))
    assert contents(table)["time"] == ["2024-01-20 08:00", "2024-01-21"]


def test_one_date_settles_the_order_of_the_whole_column(times):
    assert times("03/04/2024", "13/04/2024") == ["2024-04-03", "2024-04-13"]
    assert times("03/04/2024", "03/13/2024") == ["2024-03-04", "2024-03-13"]


def test_readings_that_run_through_midnight_settle_the_order(times):
    cells = [f"{day:02}/03/2024 {hour}:00" for day in (4, 5) for hour in range(24)]
    assert times(*cells)[::24] == ["2024-03-04", "2024-03-05"]


def test_two_digit_years_come_first_only_where_the_steps_show_it(times):
    assert times("24-03-13", "24-03-14", "24-03-15") == ["2024-03-13", "2024-03-14", "2024-03-15"]
    assert times("13-03-24", "14-03-24", "15-03-24") == ["2024-03-13", "2024-03-14", "2024-03-15"]


def test_a_habit_settles_only_what_is_open(times):
    conventions = FileConventions(day_first=True)
    assert times("03/04/2025", conventions=conventions) == ["2025-04-03"]
    assert times("03/04/2025", conventions=conventions, day_first=False) == ["2025-03-04"]
    assert times("03/04/2025", "03/14/2025", conventions=conventions) == ["2025-03-04", "2025-03-14"]


def test_one_sheet_settles_the_order_for_another(workbook, contents):
    path = workbook(B=[["Date", "COD"], ["03/04/2024", 2]], A=[["Date", "COD"], ["30/03/2024", 1]])
    assert contents(read(path))["time"] == ["2024-03-30", "2024-04-03"]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (("13/04/2024", "04/14/2024"), {}, "day first, but"),
        (("13/04/2024",), {"day_first": False}, "no date with --month-first"),
        (("1月20日",), {}, "--year"),
        (("1", "2"), {}, "day of the month"),
        (("08:00", "09:00"), {}, "gives no dates"),
        (("soon", "later"), {}, 'cannot be read: row 2 "soon"'),
        (("100.5", "200.5"), {}, "--time"),
        (("2024-01-20",), {"time": "Dat"}, 'Did you mean "Date"'),
        (("2024-01-20",), {"timezone": "Mars/Base"}, "not a time zone"),
    ],
)
def test_times_that_cannot_be_settled_are_an_error(times, cells, options, message):
    with pytest.raises(ClearwellError, match=message):
        times(*cells, **options)


def test_a_missing_year_turns_at_new_year(text, times):
    assert times("12月31日", "1月1日", year=2023) == ["2023-12-31", "2024-01-01"]
    conventions = text("日期,COD", "12月31日,1", year=2023).conventions
    assert times("1月2日", conventions=conventions) == ["2024-01-02"]
    assert times("12月30日", conventions=conventions) == ["2023-12-30"]


def test_the_title_or_sheet_gives_what_the_dates_leave_out(workbook, contents):
    def month(title):
        return [[title], ["日期", "COD"], [1, 10], [2, 20]]

    path = workbook(**{"1月": month("2024年化验月报 (GB18918-2002)"), "Sheet2": month("February 2024")})
    assert contents(read(path))["time"] == ["2024-01-01", "2024-01-02", "2024-02-01", "2024-02-02"]


@pytest.mark.parametrize("rest_as_text", [True, False])
def test_dates_that_a_spreadsheet_swapped_are_put_back(workbook, contents, rest_as_text):
    days = [date(2024, 1, 2) + timedelta(5 * k) for k in range(40)]
    cells = [
        date(d.year, d.day, d.month) if d.day <= 12 else f"{d:%d-%m-%Y}" if rest_as_text else d for d in days
    ]
    table = read(workbook(Lab=[["Date", "COD"], *([cell, k] for k, cell in enumerate(cells))]))
    assert contents(table) == {"time": list(map(str, days)), "COD": list(range(40))}
    assert "swapped day and month" in " ".join(table.decisions)


@pytest.mark.parametrize(
    "order", [lambda d: (d.day, d.month), lambda d: d.toordinal() * 37 % 101, lambda d: -d.month]
)
def test_rows_out_of_order_are_not_taken_for_a_swap(times, order):
    days = [str(d) for d in sorted((date(2024, 1, 1) + timedelta(k) for k in range(366)), key=order)]
    assert times(*days) == days


def test_offsets_are_converted_and_the_hour_that_repeats_is_averaged(text, contents):
    rows = ("2024-10-27T00:00Z,1", "2024-10-27T01:00Z,3", "2024-10-27T02:00Z,5")
    found = contents(text("time,COD", *rows, timezone="Europe/Madrid"))
    assert found == {"time": ["2024-10-27 02:00", "2024-10-27 03:00"], "COD": [2, 5]}


def test_a_row_with_a_bad_date_is_left_out_and_named(text, contents):
    table = text("Date,COD", "2024-02-30,1", "2024-03-01,2", "2024-03-02,3")
    assert contents(table)["COD"] == [2, 3]
    assert 'row 2 "2024-02-30"' in " ".join(table.decisions)


@pytest.mark.parametrize("sent", ["2024-07-02T00:00", "2024-07-01T22:00Z", "2024-07-01T24:00", "2024-07-02"])
def test_one_iso_time_is_put_on_the_plants_clock(sent):
    assert parse_time(sent, "Europe/Madrid") == (datetime(2024, 7, 2) - datetime(1970, 1, 1)).days * 86_400e6


@pytest.mark.parametrize("sent", ["03/04/2025", "", "9999-12-31T23:00-05:00", "0001-01-01"])
def test_one_time_that_is_not_iso_is_refused(sent):
    with pytest.raises(ClearwellError, match="is not a time"):
        parse_time(sent, "UTC")


@pytest.mark.parametrize(("cell", "end"), [("2024-01-20 13~14", "14:00"), ("20/01/2024 à 14h30", "14:30")])
def test_a_chinese_period_and_a_french_time_are_read(times, cell, end):
    assert times(cell) == [f"2024-01-20 {end}"]


@pytest.mark.parametrize("spelling", ["{0.month}.{0.day}", "{0.month}.{0.day:02}", "{0.day}.{0.month}"])
@pytest.mark.parametrize("typed", [str, float])
@pytest.mark.parametrize("step", [1, 7, -1])
def test_dates_with_one_point_get_their_lost_zeros_back(workbook, spelling, typed, step):
    days = [date(2023, 9, 20) + timedelta(days=k) for k in range(150)][::step]
    rows = [[typed(spelling.format(day)), day.toordinal()] for day in days]
    table = read(workbook(Lab=[["日期", "COD"], *rows]), year=2023)
    assert table.to_polars().rows() == [(datetime.combine(d, time()), d.toordinal()) for d in sorted(days)]


def test_october_is_not_january_when_a_spreadsheet_drops_its_zero(times):
    assert times("2023.9", "2023.1", "2023.11", "2023.12", "2024.1") == [
        *(f"2023-{month:02}-01" for month in range(9, 13)),
        "2024-01-01",
    ]


@pytest.mark.parametrize("cells", [["3.1"], ["1.15", "2.1", "3.2", "4.14"]])
def test_a_lost_zero_is_not_guessed(times, cells):
    with pytest.raises(ClearwellError, match=r'could also be "\d\.10"'):
        times(*cells, year=2024)


def test_a_numbered_week_stands_at_its_monday(times):
    weeks = [(2020, 52), (2020, 53), (2021, 1)]
    assert times(*(f"{year}\t{week}" for year, week in weeks), header="Jahr\tKW") == [
        str(date.fromisocalendar(year, week, 1)) for year, week in weeks
    ]


def test_rows_that_share_a_week_are_not_averaged(text):
    assert not text("Year,Week,COD", "2024,1,30", "2024,1,40", "2024,2,50").timed


def test_a_day_may_end_in_a_point(text, contents):
    table = text("März 2024", "Tag;CSB", "1.;30", "2.;40")
    assert contents(table) == {"time": ["2024-03-01", "2024-03-02"], "CSB": [30, 40]}


@pytest.mark.parametrize("solids", [4, 4.5])
def test_french_suspended_solids_are_no_month(text, contents, solids):
    table = text("Date;DCO;MES", f"20/01/2024;30;{solids}", "21/01/2024;40;7")
    assert contents(table)["MES"] == [solids, 7]


def test_after_a_table_without_times_dated_rows_stay_as_they_stand(text, contents):
    conventions = text("COD,SS", "1,2", "3,4").conventions
    later = text("Date,COD", "2024-01-21,30", "2024-01-20,40", "2024-01-20,50", conventions=conventions)
    assert contents(later) == {"COD": [30, 40, 50]}


def test_the_year_turns_between_monthly_sheets(workbook, contents):
    sheets = {f"{month}月": [["日期", "COD"], [1, 30], [2, 40]] for month in (11, 12, 1, 2)}
    found = contents(read(workbook(**sheets), year=2023))["time"]
    assert found[::2] == ["2023-11-01", "2023-12-01", "2024-01-01", "2024-02-01"]


def test_a_minimum_is_no_minute(text, contents):
    found = contents(text("Date,Hour,Min,Max", "2024-01-20,8,25,40"))
    assert found == {"time": ["2024-01-20 08:00"], "Min": [25], "Max": [40]}


@pytest.mark.parametrize("header", [[None, "日期"], ["月份", "日期"], [None, "Day"], ["Month", "时间"]])
@pytest.mark.parametrize("merged", [False, True])
def test_a_month_as_a_serial_takes_its_day_from_the_next_column(workbook, contents, header, merged):
    days = [date(2023, 1, 1) + timedelta(k) for k in range(59)]
    serials = [None if merged and day.day > 1 else {1: 44927, 2: 44958}[day.month] for day in days]
    rows = [[serial, day.day, 30.5] for serial, day in zip(serials, days, strict=True)]
    assert contents(read(workbook(Log=[[*header, "COD"], *rows]))) == {
        "time": [*map(str, days)],
        "COD": [30.5] * 59,
    }


@pytest.mark.parametrize("stray", ["3.42", "17", "17000", "x"])
def test_a_stray_number_among_the_hours_moves_no_other_row(times, stray):
    hours = (900, 1300, 1700, 2100, 100, 500)
    rows = [f"2023-05-{day}\t{hour}" for day in (14, 15, 16) for hour in hours]
    clean = times(*rows, header="Date\tTime")
    assert clean[10] == "2023-05-16 01:00"
    rows[8] = f"2023-05-15\t{stray}"
    assert set(times(*rows, header="Date\tTime")) >= set(clean) - {"2023-05-15 17:00"}


@pytest.mark.parametrize("step", [1, 7])
def test_a_swapped_december_is_put_back(workbook, contents, step):
    days = [date(2023, 12, day) for day in range(4, 30, step)]
    cells = [date(2023, day.day, 12) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    table = read(workbook(Log=[["Date", "COD"], *([cell, 1] for cell in cells)]))
    assert contents(table)["time"] == list(map(str, days))


def test_a_mistyped_month_is_named(text):
    days = [f"2023-{7 if day == 9 else 6:02}-{day:02},1" for day in range(1, 21)]
    assert 'mistyped): row 10 "2023-07-09"' in " ".join(text("Date,COD", *days).decisions)


@pytest.mark.parametrize(
    ("header", "first"),
    [
        ("DataTime,w01018-Avg,w01018-Flag", "09:00"),
        ("监测时间,COD平均值,标记", "09:00"),
        ("Period start,COD,Flag", "09:00"),
        ("监测时间,COD,标记", "08:00"),
        ("time,w01018-Avg,Note", "08:00"),  # the tidy table, which is not moved a second time
        ("Sample start time,COD,Flag", "08:00"),
    ],
)
def test_a_mean_that_is_stamped_at_its_start_counts_at_its_end(text, contents, header, first):
    table = text(header, *(f"2024-01-20 {hour:02}:00,{hour},N" for hour in (8, 9, 10)))
    assert contents(table)["time"][0] == f"2024-01-20 {first}"
    later = text(header, "2024-01-21 08:00,1,N", conventions=table.conventions)
    assert contents(later)["time"] == [f"2024-01-21 {first}"]


def test_a_lone_mean_for_midnight_is_moved_like_the_rest(text, contents):
    conventions = text("DataTime,COD-Avg", "20240120220000,1", "20240120230000,2").conventions
    later = text("DataTime,COD-Avg", "20240121000000,3", conventions=conventions)
    assert contents(later)["time"] == ["2024-01-21 01:00"]


@pytest.mark.parametrize(
    ("header", "row"),
    [("Start,End", "2024-01-20 {0}:00,2024-01-20 {1}:00"), ("监测时间", "2024-01-20 {0}:00~{1}:00")],
)
def test_a_period_whose_end_is_given_is_not_moved_again(text, contents, header, row):
    table = text(f"{header},COD平均值", *(row.format(hour, hour + 1) + ",3" for hour in (10, 11, 12)))
    assert contents(table)["time"][0] == "2024-01-20 11:00"


def test_the_order_of_day_and_month_is_each_files_own(file, contents):
    laboratory = file("lab.csv", "Date,BOD", "13/04/2024,1")
    open_scada = file("scada.csv", "Date,Flow", "04/05/2024,2")
    with pytest.raises(ClearwellError, match=r"scada\.csv.*--day-first"):
        read(laboratory, open_scada)
    both = read(laboratory, open_scada, day_first=False)
    assert contents(both)["time"] == ["2024-04-05", "2024-04-13"]
    open_laboratory = file("lab2.csv", "Date,BOD", "04/05/2024,1")
    assert contents(read(laboratory, open_laboratory))["time"] == ["2024-04-13", "2024-05-04"]
    later = contents(read(open_laboratory, open_scada, conventions=both.conventions))
    assert later == {"time": ["2024-04-05", "2024-05-04"], "BOD": [None, 1], "Flow": [2, None]}


@pytest.mark.parametrize(
    ("months", "first", "last"),
    [
        ((11, 12, 1, 2), "2023-11", "2024-02"),
        ((1, 11, 12, 2), "2023-11", "2024-02"),
        ((*range(7, 13), *range(1, 9)), "2023-07", "2024-08"),
        ((1, 10, 11, 12, *range(2, 10)), "2023-01", "2023-12"),
        ((1, 6, 12), "2023-01", "2023-12"),
    ],
)
def test_separate_files_without_years_run_on_over_new_year(file, contents, months, first, last):
    files = [file(f"{k}.csv", "日期,COD", f"{month}月5日,{k}") for k, month in enumerate(months)]
    found = contents(read(files, year=2023))["time"]
    assert (found[0], found[-1], len(found)) == (f"{first}-05", f"{last}-05", len(months))


@pytest.mark.parametrize(
    ("month", "cells", "days"),
    [
        (1, ["30-Dec", "3-Jan"], ["2026-12-30", "2027-01-03"]),
        (1, ["30-Sep"], ["2026-09-30"]),
        (6, ["3-Jan"], ["2027-01-03"]),
    ],
)
def test_dates_without_a_year_that_are_entered_today_lie_in_the_past(times, month, cells, days):
    assert times(*cells, conventions=FileConventions(year=2027, month=month, is_today=True)) == days


def list_days(first, count):
    return [date.fromordinal(first.toordinal() + day) for day in range(count)]


@pytest.mark.parametrize(
    ("rows", "years"),
    [(range(31, 36), -1), (range(20, 23), 1), (range(4), -1), (range(31, 45), -1), (range(42, 45), 1)],
)
def test_several_days_with_the_wrong_year_are_named(text, rows, years):
    days = list_days(date(2022, 12, 1), 45)
    typed = mistype_year(days, rows, years)
    table = text("Date,COD", *(f"{day},{row}" for row, day in enumerate(typed)))
    assert table.column("COD").values.tolist() == [row for row in range(45) if row not in rows]
    assert f'mistyped): row {rows[0] + 2} "{typed[rows[0]]}"' in table.account.describe_losses()[0]


@pytest.mark.parametrize(
    "days",
    [
        list_days(date(2022, 3, 1), 40) + list_days(date(2023, 4, 25), 5),  # a true gap
        list_days(date(2023, 1, 1), 365) + list_days(date(2022, 1, 1), 200),  # the newer year first
    ],
)
def test_a_gap_or_a_block_out_of_order_is_no_wrong_year(text, days):
    assert len(text("Date,COD", *(f"{day},1" for day in days)).column("COD").values) == len(days)


def test_a_second_place_may_start_the_year_again(text):
    days = list_days(date(2023, 1, 1), 365)
    rows = [f"{day},Inlet,400" for day in days[::2]] + [f"{day},Outlet,30" for day in days[1:20:2]]
    assert len(text("Date,Site,COD", *rows).column("Outlet COD").values) == 10


def mistype_year(days, rows, years):
    return [day.replace(year=day.year + years) if row in rows else day for row, day in enumerate(days)]


@pytest.mark.parametrize("in_blocks", [False, True])
@pytest.mark.parametrize(("rows", "years"), [(range(396, 400), -1), (range(3), 1), (range(380, 383), -1)])
def test_the_wrong_year_is_named_among_several_places(text, rows, years, in_blocks):
    typed = mistype_year(list_days(date(2022, 1, 1), 400), rows, years)
    lines = [f"{day},{site},{row}" for row, day in enumerate(typed) for site in ("Inlet", "Outlet")]
    table = text("Date,Site,COD", *(lines[::2] + lines[1::2] if in_blocks else lines))
    assert table.column("Outlet COD").values.tolist() == [row for row in range(400) if row not in rows]


@pytest.mark.parametrize("rows", [range(15, 18), range(15, 20), range(33, 36)])
@pytest.mark.parametrize(("cycle", "sampled"), [(7, (0, 1)), (14, (0,))])
def test_the_wrong_year_is_named_among_uneven_or_rare_samples(text, cycle, sampled, rows):
    days = [day for k, day in enumerate(list_days(date(2022, 1, 4), 600)) if k % cycle in sampled][:36]
    table = text("Date,COD", *(f"{day},{row}" for row, day in enumerate(mistype_year(days, rows, -1))))
    assert table.column("COD").values.tolist() == [row for row in range(36) if row not in rows]


def test_a_long_run_in_another_year_is_kept_and_named(text):
    typed = mistype_year(list_days(date(2022, 6, 1), 300), range(214, 300), -1)
    table = text("Date,COD", *(f"{day},{row}" for row, day in enumerate(typed)))
    assert len(table.column("COD").values) == 300
    assert any("from 2022-01-01 to 2022-03-27 would follow on" in each for each in table.decisions)
