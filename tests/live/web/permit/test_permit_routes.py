import io
import tomllib

import openpyxl
import pytest

from clearwell.live.web.permit.limit_form import fill_form, read_form
from clearwell.permits import read_permit
from tests.live.alarms.rig import ammonia_sensor, hourly
from tests.live.rig import Clock, running
from tests.live.web.pages import read_form as read_page_form
from tests.permits.test_permit import EXAMPLE

FORM = {"name": "<b>Load", "column": "NH4", "period": "month", "statistic": "mean", "at_most": "5"}
FORM |= {"flow": "Flow", "unit": "kg/d", "version": 0}
PERMIT = '[[limit]]\nname = "a"\ncolumn = "NH4"\nperiod = "month"\nstatistic = "mean"\nat_most = {}\n'


def serve(folder, toml=""):
    return running(folder, {"NH4": ammonia_sensor()}, toml, Clock("2025-06-01T03:00"))


def test_a_limit_from_the_page_is_judged_on_readings_and_uploads(tmp_path):
    with serve(tmp_path) as client:
        assert "Add a limit" in client.get("/permit").text
        client.send_to("NH4", hourly([2, 4]))
        refused = client.post("/permit/limit", data=FORM | {"unit": "", "months": [6]})
        assert (refused.status_code, "“Flow” needs “Unit”" in refused.text) == (422, True)
        refused = client.post("/permit/limit", data=FORM)
        assert (refused.status_code, "no column &#34;Flow&#34;" in refused.text) == (422, True)

        sheet = {"files": ("lab.csv", "Date,Flow (m3/d)\n01/06/2025,9000\n")}
        assert "“Day first”" in client.post("/enter/files", files=sheet).text
        client.post("/api/permit/results?day_first=true", content=sheet["files"][1])
        assert client.post("/permit/limit", data=FORM).status_code == 303
        assert "2025-06-01" in client.get("/permit/results").text
        client.post("/api/permit/results", content="Date,flow (m3/h)\n2025-06-01,100\n")  # a correction
        assert client.post("/api/permit/results", content="Date,Flow\n2052-06-01,1\n").status_code == 422
        (period,) = client.get("/api/permit").json()["periods"]
        assert (period["value"], period["breached"]) == (pytest.approx(3 * 2.4), True)
        for page in ("", "/limits", "/limit?name=<b>Load", "/permit.html"):
            assert "&lt;b&gt;Load" in client.get(f"/permit{page}").text

        change = FORM | {"replaces": FORM["name"], "at_most": "8"}
        assert "changed meanwhile" in client.post("/permit/limit", data=change).text
        client.post("/permit/limit", data=change | {"version": 1})
        assert client.get("/api/permit").json()["periods"][0]["breached"] is False
        client.post("/permit/limit/remove", data={"name": FORM["name"], "version": 2})
        assert client.get("/api/permit").status_code == 404


@pytest.mark.parametrize("row", ["2025-05-91,9", "2025-05-20,4\n2025-05-20,9"])
def test_a_dropped_files_lost_or_unconfirmed_breach_is_in_doubt_until_the_file_is_corrected(tmp_path, row):
    rows = "".join(f"2025-05-{day:02},{2 + day % 3}\n" for day in range(1, 32) if day != 20)
    limit = FORM | {"column": "TP", "statistic": "max", "flow": "", "unit": "", "complete": "4"}

    def drop(extra):
        sheet = "Date,TP (mg/L)\n" + rows.replace("2025-05-21", f"{extra}2025-05-21")
        review = client.post("/enter/files", files={"files": ("lab.csv", sheet)})
        assert "Save these" in review.text
        client.post("/enter/save", data={"entries": read_page_form(review, "/enter/save")["entries"]})

    def judge_may():
        may = client.get("/api/permit").json()["periods"][0]
        return may["results"], may["breached"], may["partial"]

    with serve(tmp_path) as client:
        drop(f"{row}\n")
        client.post("/permit/limit", data=limit)
        assert judge_may() == (30, False, True)
        drop("")
        assert judge_may() == (30, False, False)


def test_the_file_replaces_what_the_page_set_only_when_it_changes(tmp_path):
    def start(at_most, change=None):
        (tmp_path / "permit.toml").write_text(PERMIT.format(at_most))
        with serve(tmp_path, 'permit = "permit.toml"') as client:
            if change:
                changed = {"replaces": "a", "version": 1, "at_most": change, "flow": "", "unit": ""}
                client.post("/permit/limit", data=FORM | changed)
            return tomllib.loads(client.get("/permit/permit.toml").text)["limit"][0]["at_most"]

    assert [start(1, change="2"), start(1), start(3)] == [2, 2, 3]


def send_results(client, *rows):
    content = "\n".join(["Date,TKN (mg/L),NOx (mg/L),pH", *rows])
    assert client.post("/api/permit/results", content=content).status_code == 200


def test_any_months_return_is_kept_and_says_when_it_is_out_of_date(tmp_path):
    permit = PERMIT.format(10).replace("NH4", "TN")
    (tmp_path / "permit.toml").write_text(f'calc = "TN (mg/L) = [TKN] + [NOx]"\n{permit}')
    with serve(tmp_path, 'permit = "permit.toml"') as client:
        send_results(client, *(f"2021-03-{day:02},{4 + day % 2},<2,7" for day in range(1, 32)))
        assert "is not a month" in client.get("/permit/return?month=soon").text
        assert "Of 1 limit: 1 kept." in client.get("/permit/return?month=2021-03").text
        assert client.post("/permit/return", data={"month": "2021-03"}).status_code == 303
        send_results(client, "2021-03-09,5,<2,8", "2021-04-01,90,1,7")  # neither is in the return
        assert "since it was made" not in client.get("/permit/return").text

        send_results(client, "2021-03-09,500,<2,8")
        for page in ("/permit", "/permit/return"):
            assert "Results of TN have changed since it was made: 2021-03-09." in client.get(page).text
        assert "1 kept" in client.get("/permit/return/1/return.html").text
        client.post("/permit/return", data={"month": "2021-03"})
        assert "since it was made" not in client.get("/permit").text
        book = openpyxl.load_workbook(io.BytesIO(client.get("/permit/return/2/return.xlsx").content))
        assert book["Limits"]["A2"].value == "Of 1 limit: 1 breached."
        client.post("/permit/settings", data={"version": 1, "week_starts": "monday", "non_detects": "zero"})
        assert "limits have changed" in client.get("/permit").text
        assert client.get("/permit/return/3/return.html").status_code == 404


def test_a_starting_point_adds_the_limits_whose_tags_are_chosen(tmp_path):
    with serve(tmp_path) as client:
        send_results(client, "2025-05-30,16,1,9.1")
        page = client.get("/permit/start/china-1a").text
        assert all(
            words in page for words in ("GB 18918-2002", "Check this against", "lacking", "TKN (mg/L)")
        )
        assert client.post("/permit/start/china-1a", data={"version": 0}).status_code == 422
        client.post("/permit/start/china-1a", data={"version": 0, "TN": "TKN (mg/L)", "pH": "pH"})
        breaches = [row["limit"] for row in client.get("/api/permit").json()["periods"] if row["breached"]]
        assert breaches == ["TN, daily mean", "pH"]


def test_each_form_of_limit_survives_its_form():
    for limit in read_permit(EXAMPLE).limits:
        fields = {key: value if key == "months" else str(value) for key, value in fill_form(limit).items()}
        assert read_form(fields) == limit


def test_published_limits_and_a_made_return_do_not_change_with_their_readers_language(tmp_path):
    chinese = {"accept-language": "zh-CN"}
    rows = "".join(f"2025-05-{day:02},{60 if day == 9 else 30 + day % 7}\n" for day in range(1, 32))
    with serve(tmp_path) as client:
        client.post("/api/permit/results", content=f"Date,COD (mg/L)\n{rows}")
        client.post("/permit/start/china-1a", data={"COD": "COD (mg/L)", "version": 0}, headers=chinese)
        assert 'name = "COD, daily mean"' in client.get("/permit/permit.toml").text
        assert "COD 日均值" in client.get("/permit/limits", headers=chinese).text
        client.post("/permit/return", data={"month": "2025-05"}, headers=chinese)
        assert "共 1 项限值：1 项超标。" in client.get("/permit/return/1/return.html").text
        book = openpyxl.load_workbook(io.BytesIO(client.get("/permit/return/1/return.xlsx").content))
        assert ("COD 日均值", "不高于 50 mg/L", "2025-05-09", 1, 60) in book["超标记录"].values
        assert "Of 1 limit: 1 breached." in client.get("/permit/return?month=2025-05").text
