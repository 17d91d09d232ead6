"""No word escapes the catalogue. The plant is simulated, and has no Latin letter in its own names."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import jinja2
import polars as pl
import pytest

import clearwell
from clearwell import simulate
from clearwell.language import catalogue
from clearwell.live.alarms.monitor import SUMMARY_WAIT
from tests.commands import run
from tests.language.pseudo import CODE, Page, Reader, disguise, read_workbook, write_catalogue
from tests.live import rig
from tests.live.alarms.services import mail_server
from tests.live.rig import eventually, readings, running
from tests.live.sources.plant import ZONE
from tests.live.sources.servers import run_statements
from tests.live.web.pages import PASSWORD, read_form

ALLOWED = [
    r"Clearwell|API|Teams|SQL Server|PostgreSQL|CFR|English",  # names
    r"COD|BOD5|SS|TN|TP|NH3-N|pH|MAE|RMSE|MRE|MaxRE|mg/L|kg|\dmin",  # quantities and units
    r"[ABCD]{4}|\w+Sha256\w*|urn:clearwell:client",  # byte orders, and OPC UA's own names
    r"hypochlorite|ferric|alum|carbon|linear|last-value",  # chemicals and models, as they are typed
    r"^id:",  # the part of an address that is wrong
    r"Asia/Shanghai|\.(csv|cwm|db)|duty@example\.org|SELECT \* FROM",  # what the test types
    r"\([^()]*refused[^()]*\)",  # the operating system's own words
]

OXYGEN, DEMAND, SOLIDS = "生化需氧量 (mg/L)", "进水需氧量 (mg/L)", "悬浮物 (mg/L)"
OUTFALL, AMMONIA, FLOW = "出水需氧量 (mg/L)", "氨氮 (mg/L)", "出水流量 (m3/h)"
DOSE, RESIDUAL = "次氯酸钠投加量 (mg/L)", "余氯 (mg/L)"
NOW, WRONG = "2025-06-03T12:00", "错"

PERMIT = f"""
[[limit]]
name = "日均值"
column = "{OUTFALL}"
period = "day"
statistic = "mean"
at_most = 24
[[limit]]
name = "月均值"
column = "{OXYGEN}"
period = "month"
statistic = "mean"
at_most = 400
complete = 40
"""
FLEET = """
[[sensor]]
name = "化验"
files = ["化验.csv"]
target = "生化需氧量"
model = "linear"
timezone = "Asia/Shanghai"
"""


@pytest.fixture(scope="module", autouse=True)
def pseudo_language(tmp_path_factory):
    write_catalogue(folder := tmp_path_factory.mktemp("catalogues"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(catalogue, "CATALOGUES", folder)
        catalogue.list_languages.cache_clear()
        yield
    catalogue.list_languages.cache_clear()


def record_templates(monkeypatch):
    """Gives the set of the files of those that are asked for from now on."""
    files, environments, load = set(), set(), jinja2.Environment.get_template

    def get_template(environment, *arguments, **options):
        if environment not in environments:  # what an earlier test loaded would not ask for its imports again
            environment.cache.clear()
            environments.add(environment)
        template = load(environment, *arguments, **options)
        files.add(Path(template.filename))
        return template

    monkeypatch.setattr(jinja2.Environment, "get_template", get_template)
    return files


def pick(frame, names):
    """Its times and these columns, under their new names, moved so that they end shortly before now."""
    frame = frame.select(pl.first().alias("时间"), *(pl.col(old).alias(new) for old, new in names.items()))
    days = (datetime.fromisoformat(NOW).date() - frame["时间"].cast(pl.Date)[-1]).days - 1
    return frame.with_columns(pl.col("时间") + timedelta(days=days))


def make_laboratory():
    names = {"COD (mg/L)": DEMAND, "SS (mg/L)": SOLIDS, "BOD5 (mg/L)": OXYGEN}
    return pick(simulate.laboratory(days=150), names)


def make_outfall():
    names = {"COD (mg/L)": OUTFALL, "Ammonia (mg/L)": AMMONIA, "Flow (m3/h)": FLOW}
    return pick(simulate.outfall(hours=480), names)


def make_tank():
    names = {simulate.ContactTank.DOSE: DOSE, simulate.ContactTank.RESIDUAL: RESIDUAL}
    return pick(simulate.chlorination(days=40), names | {"Flow (m3/h)": "进水流量 (m3/h)"})


def spoil(sheet):
    """As a CSV file with a title, a slip, non-detects, a remark, a gap, a twin and a stuck column."""
    sheet = sheet.with_columns(pl.col(SOLIDS).cast(pl.String), 水温=pl.lit(20), 副本=pl.col(DEMAND))
    sheet[20, DEMAND] *= 100
    sheet[30, SOLIDS], sheet[31, SOLIDS], sheet[32, SOLIDS] = "<5", "仪器坏了", "-4"
    return f"化验日报\n{pl.concat([sheet[:50], sheet[60:], sheet[70]]).write_csv()}平均,1,2,3,4,5\n".encode()


def find_escapes(shown, folder):
    allowed = re.compile("|".join([re.escape(str(folder)), *ALLOWED]))
    found = {text: re.findall("[A-Za-z]{2,}", allowed.sub("", text)) for text in shown}
    return [f"{shown[text]}: {words} in {text[:200]}" for text, words in found.items() if words]


def list_strings(value):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in list_strings(part)]
    return [value] if isinstance(value, str) else []


def write_reports(reader):
    Path("化验.csv").write_bytes(spoil(make_laboratory()))
    make_outfall().write_csv("出水.csv")
    Path("许可.toml").write_text(PERMIT, encoding="utf-8")
    Path("全厂.toml").write_text(FLEET, encoding="utf-8")
    sheet = "化验.csv --timezone Asia/Shanghai"
    for line in (
        f"fit {sheet} --target 生化需氧量 --delay 5d --limit 300 --model linear --out 模型.cwm",
        f"inspect {sheet} --target 生化需氧量 --plots 检查.html",
        f"permit 许可.toml 出水.csv {sheet} --sensors 模型.cwm --month 2025-05 --out 许可",
        f"compare {sheet} --target 生化需氧量 --models linear --out 对比",
        "fleet 全厂.toml --out 全厂",
    ):
        result = run(f"{line} --language {CODE}")
        assert result.exit_code == 0, result.output
    for page in Path().rglob("*.html"):
        reader.note(page, Page(page.read_text("utf-8")).texts)
    reader.note("workbook", read_workbook(Path("许可/return.xlsx").read_bytes()))


def start_draft(reader, *files):
    page = reader.send("/new", files=[("files", file) for file in files])
    return page.url.path.rpartition("/")[0]


def build(reader, draft, choices):
    reader.send(f"{draft}/choices", choices | {"model": "linear"})
    eventually(lambda: f"{draft}/cancel" not in reader.open(f"{draft}/review").text)
    return reader.open(f"{draft}/review")


def build_sensors(reader):
    reader.browse("/", "/demo", follow="/(new|permit|alarms|tags)[^.]*$")
    reader.send("/new", files={"files": ("空.csv", b"")}, status=None)
    unclear = "时间,浊度\n01/02/2025,1\n02/02/2025,2\n".encode()
    start_draft(reader, ("日期不明.csv", unclear))

    draft = start_draft(reader, ("化验.csv", spoil(make_laboratory()[:140])))
    reader.refuse(f"{draft}/timezone", {"timezone": WRONG})
    reader.refuse(f"{draft}/exclude", {"since": "2025-02-09", "until": "2025-02-01"})
    reader.send(f"{draft}/exclude", {"since": "2025-02-01", "until": "2025-02-03", "reason": "检修"})
    reader.browse(f"{draft}/files", follow=f"({draft}|/sheets)[^.]*$")
    tags = reader.open(f"{draft}/tags")
    reader.submit(tags, f"{draft}/tags", {f"takes {OXYGEN}": WRONG}, 422)
    reader.submit(tags, f"{draft}/tags", {f"takes {OXYGEN}": "5d"})
    reader.refuse(f"{draft}/choices")
    build(reader, draft, {"target": [OXYGEN, SOLIDS]})
    reader.refuse(f"{draft}/live")
    build(reader, draft, {"target": OXYGEN, f"limit {OXYGEN}": "200"})
    reader.refuse(f"{draft}/live", {"name": "/"})
    reader.send(f"{draft}/live", {"name": "化验"})

    outfall, tank = make_outfall(), make_tank()
    for name, sheet, task in (
        ("出水", outfall, {"target": OUTFALL, "horizon": ["1h", "3h"], "limit": 24}),
        ("加氯", tank, {"target": RESIDUAL, "delay": "1h", "floor": 0.5}),
    ):
        draft = start_draft(reader, ("模型.cwm", rig.fitted(sheet[:-72], **task).to_bytes()))
        reader.send(f"{draft}/live", {"name": name})
        reader.client.send_to(name, readings(sheet[-72:].rename({"时间": "time"})))
        reader.client.predictions(name)

    draft = reader.send("/sensors/化验/rebuild").url.path.rpartition("/")[0]
    reader.submit(build(reader, draft, {"target": OXYGEN}), f"{draft}/live", {"replaces": "化验"})


def enter_results(reader):
    rows = make_laboratory()[140:].write_csv(separator="\t")
    review = reader.send("/enter/pasted", {"pasted": f"{rows}2025-05-01\t9000\t<5\t坏了\n"})
    keys = re.findall('name="confirmed" value="(.*?)"', review.text)
    reader.submit(review, "/enter/save", {"confirmed": keys})
    reader.refuse("/enter/pasted", {"pasted": WRONG})
    for day, value in ("2025-06-03", WRONG), ("2035-06-03", "1"), ("2025-06-03", "-1"), ("", "1"):
        reader.send("/enter", {"day": day, "tag 1": value}, None)
    reader.send("/enter", {"day": "2025-06-03", "new_name": "总磷 (mg/L)", "new_value": "1"}, None)
    reader.submit(reader.open("/changes"), "/changes/undo")


def edit_tags(reader):
    reader.refuse("/tags/calculated", {"formula": f"比值 = [{WRONG}] / 2"})
    reader.refuse("/tags/calculated", {"formula": "比值 = ("})
    reader.send("/tags/calculated", {"formula": f"比值 = [{DEMAND}] / [{SOLIDS}]"})
    page = reader.open("/tags/2")
    reader.submit(page, "/tags/2/settings", {"limit": WRONG}, 422)
    reader.submit(page, "/tags/2/settings", {"limit": "100", "floor": "0.5", "result_time": "1d"})
    reader.send("/tags/2/names", {"other": "悬浮固体"})
    reader.send("/tags/2/withdraw", {"reading": re.search('name="reading" value="(.*?)"', page.text)[1]})
    reader.send("/tags/2/split", {"name": "另一个", "names": "悬浮固体"})
    reader.send("/tags/2/join", {"other": 1}, None)
    reader.send("/tags/2/delete", status=None)


def ask_of_doses(reader):
    here = "/sensors/加氯"
    reader.refuse(f"{here}/advice", {"lever": DOSE, "effect": WRONG})
    reader.send(f"{here}/advice", {"lever": DOSE, "strength": "150", "price": "1.2", "since": "2025-06-01"})
    for question in (f"what-if?lever={DOSE}&change=0.2&hold=8h", f"advice?dose={DOSE}", f"why?at={WRONG}"):
        reader.open(f"{here}/{question}", None)
    reader.open(f"/sensors/化验/what-if?lever={DEMAND}&change=10%25&hold=3d", None)
    reader.refuse(f"{here}/limits", {"chance": "200"})


def set_up_permit(reader):
    limit = {"name": "负荷", "column": OUTFALL, "period": "month", "statistic": "mean", "flow": FLOW}
    reader.refuse("/permit/limit", limit | {"at_most": WRONG})
    reader.refuse("/permit/limit", limit | {"at_most": "5"})
    reader.send("/permit/limit", limit | {"at_most": "5", "unit": "kg/d", "version": 0})
    columns = {"COD": OUTFALL, "BOD5": OXYGEN, "SS": SOLIDS, "NH3-N": AMMONIA, "Water temperature": "水温"}
    reader.send("/permit/start/china-1a", columns | {"version": 1})
    reader.refuse("/permit/return", {"month": WRONG})
    reader.send("/permit/return", {"month": "2025-05"})
    reader.note("workbook", read_workbook(reader.client.get("/permit/return/1/return.xlsx").content))
    reader.client.post("/api/permit/results", content=f"时间,{SOLIDS}\n2025-05-20,1\n")


def add_sources(reader, folder):
    (share := folder / "共享").mkdir()
    (share / "好.csv").write_text("时间,液位\n2025-06-03 07:00,9\n2025-06-03 08:00,坏\n", encoding="utf-8")
    (share / "坏.csv").write_text("没有,时间\n甲,乙\n", encoding="utf-8")
    run_statements(f"sqlite:///{folder / '库.db'}", "CREATE TABLE 表 (时间, 色度)")
    query = {"name": "库", "system": "sqlite", "database": folder / "库.db"}
    for kind, fields in ("files", {"path": share}), ("sql", query | {"query": "SELECT * FROM 表"}):
        reader.refuse(f"/sources/new/{kind}", fields | {"every": WRONG})
        for do in ("show", "save"):
            reader.send(f"/sources/new/{kind}", fields | {"do": do}, None)
    device = {"host": "127.0.0.1", "row.tag": "液位", "row.address": WRONG}
    reader.refuse("/sources/new/modbus", device)


def raise_alarms(reader, clock):
    with mail_server(port := rig.free_port()) as mails:
        receiver = {"name": "值班", "host": "127.0.0.1", "port": port, "encryption": "none"}
        receiver |= {"sender": "plant@example.org", "to": "duty@example.org", "summary_hour": 12}
        receiver = read_form(reader.open(new := "/alarms/receivers/new/mail"), new) | receiver
        reader.refuse(new, receiver | {"to": WRONG})
        reader.send(new, receiver | {"language": CODE})
        reader.client.send_to("出水", {"time": "2025-06-03T11:00", "values": {OUTFALL: 90, FLOW: 900}})
        clock.now += SUMMARY_WAIT + 60
        for words in ("Daily summary", "measured over its limit"):
            eventually(lambda words=words: any(disguise(words) in subject for subject, *_ in mails))
        page = reader.open("/alarms")
        alarm = re.search(r'action="(/alarms/\d+)/shelve', page.text)[1]
        reader.submit(page, f"{alarm}/acknowledge", {"comment": "已查看"})
        reader.refuse(f"{alarm}/shelve", {"hours": "9999"})
        reader.send(f"{alarm}/shelve", {"hours": "8"})
    reader.note("mail", [line for subject, text, _ in mails for line in (subject, *text.splitlines())])


def add_people(reader):
    person = {"name": "王工", "role": "engineer", "password": PASSWORD, "again": PASSWORD}
    reader.refuse("/people", person | {"again": WRONG})
    reader.refuse("/people", person | {"password": WRONG, "again": WRONG})
    reader.send("/people", person)
    reader.refuse("/people/remove", {"name": "王工"})


def sign_in(reader):
    reader.refuse("/login", {"name": "王工", "password": WRONG})
    unsent = reader.refuse("/enter", {"day": "2025-06-03"})
    action = Page(unsent.text).actions[0]
    kept = re.search('name="unsent" value="(.*?)"', unsent.text)[1].replace("&amp;", "&")
    reader.send(action, {"name": "王工", "password": PASSWORD, "unsent": kept})


def test_no_word_escapes_the_catalogue(tmp_path, monkeypatch):
    reader, clock, reached = Reader(), rig.Clock(NOW), record_templates(monkeypatch)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    write_reports(reader)
    with running(tmp_path / "plant", toml=ZONE, clock=clock) as client:
        reader.use(client)
        build_sensors(reader)
        enter_results(reader)
        edit_tags(reader)
        ask_of_doses(reader)
        set_up_permit(reader)
        add_sources(reader, tmp_path)
        raise_alarms(reader, clock)
        add_people(reader)
    with running(tmp_path / "plant", toml=ZONE, clock=clock) as client:
        reader.use(client)
        sign_in(reader)
        reader.browse("/", "/sensors/无", "/tags/999", "/tags/无", "/无")
        for page in ("/sensors/化验", "/sensors/出水", "/tags/2"):
            reader.note(f"{page}/trend.json", list_strings(client.get(f"{page}/trend.json").json()))
        reader.send("/sensors/加氯/stop")
        reader.refuse("/sensors/加氯/delete")

    templates = set(Path(clearwell.__file__).parent.rglob("*.html"))
    assert find_escapes(reader.shown, tmp_path) == []
    assert templates - reached == set()
