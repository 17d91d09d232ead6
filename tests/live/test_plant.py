"""After any history, the record, the sensors, the permit and the alarms agree with a plain model."""

import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from clearwell.live.config import Files
from clearwell.live.sensors.writer import SensorWriter
from clearwell.live.sources.files import FilesConnector
from clearwell.sensor.online.output import tabulate_predictions
from tests.live import rig
from tests.live.rig import BOD, COD
from tests.live.web.pages import read_form

SS = "SS (mg/L)"
ROWS = rig.PLANTS["bod"][0].fill_null(strategy="forward")
KNOWN, INPUTS = ROWS[:100], ROWS[100:104].drop(BOD)
DAYS = [day.isoformat() for day in INPUTS["time"]]
PERMIT = '[[limit]]\nname = "peak"\ncolumn = "BOD5"\nperiod = "day"\nstatistic = "max"\nat_most = 300'

days, sensors, levels = st.sampled_from(DAYS[:3]), st.sampled_from("ab"), st.sampled_from([200, 310])


@cache
def fitted(name):
    return rig.fitted(KNOWN, target=BOD, inputs={"a": [COD], "b": [COD, SS]}[name], delay="1d")


def limited(name, limit):
    model = fitted(name)
    return replace(model, engine=replace(model.engine, task=replace(model.task, limit=limit)))


class Plant(RuleBasedStateMachine):
    """Two sensors share BOD5 and COD. The model is each day's samples, as (value, who gave it)."""

    def __init__(self):
        super().__init__()
        self.samples = {day: [] for day in DAYS}
        self.limits = {"a": 300, "b": 305}  # by who gave each
        self.sheet, self.serial, self.is_renamed = {}, count(1), False
        self.undoable = self.repeatable = None
        self.folder, self.clock = Path(tempfile.mkdtemp()), rig.Clock(f"{DAYS[-1]}T12:00")
        (self.folder / "permit.toml").write_text(PERMIT)
        self.start()
        for name, limit in self.limits.items():
            self.service.install(name, limited(name, limit))
        self.client.post("/api/readings", json=rig.readings(INPUTS))

    def start(self):
        self.opened = ExitStack()
        self.client = self.opened.enter_context(
            rig.running(self.folder, None, 'permit = "permit.toml"', self.clock)
        )
        self.client.follow_redirects, self.service = True, self.client.service
        self.tag = (
            f"/tags/{self.service.record.tags.require(BOD).tag.id}" if self.service.record.tags else "/tags/1"
        )

    def teardown(self):
        self.opened.close()
        shutil.rmtree(self.folder)

    def fresh(self, level):
        return level + next(self.serial) / 8

    def change(self, day, samples, *, by_hand=False):
        """Called once the service has been told."""
        before, self.samples[day] = self.samples[day], samples
        is_traced = (by_hand and samples != before) or any(sample not in samples for sample in before)
        kept = [(value, who if by_hand or (value, who) in samples else "person") for value, who in before]
        self.undoable = (day, kept) if is_traced else None
        self.repeatable = self.repeatable if by_hand else None

    def program_says(self, day, values, who):
        held = self.samples[day]
        own = [sample for sample in held if sample[1] == who]
        choices = [own] if any(giver == "second" for _, giver in held) else [held, own]
        corrected = next((each for each in choices if len(each) <= len(values)), [])
        self.change(
            day, [each for each in held if each not in corrected] + [(value, who) for value in values]
        )

    def confirm(self, review):
        keys = re.findall(r'name="confirmed" value="(.*?)"', review.text)
        if 'id="review"' in review.text:
            self.client.post("/enter/save", data=read_form(review, "/enter/save") | {"confirmed": keys})

    @rule(day=days, level=levels, through=st.sampled_from(["", "a", "b"]), renamed=st.booleans())
    def send(self, day, level, through, renamed):
        value, through = self.fresh(level), through * (through in self.service.runners)
        cell = {"AI7": value / 1000} if renamed and self.is_renamed else {"bod5": value}
        request = (
            f"/api/sensors/{through}/readings" if through else "/api/readings",
            {"time": day, "values": cell},
        )
        assert self.client.post(request[0], json=request[1]).json()["stored"] == 1
        self.program_says(day, [value], f"API {through}")
        self.repeatable = request[1]

    @precondition(lambda self: self.repeatable)
    @rule()
    def send_again(self):
        assert self.client.post("/api/readings", json=self.repeatable).json()["stored"] == 0

    @rule(day=days, some=st.lists(levels, min_size=1, max_size=2))
    def upload(self, day, some):
        values = list(map(self.fresh, some))
        content = f"Date,{BOD}\n" + "".join(f"{day},{value}\n" for value in values)
        assert self.client.post("/api/permit/results", content=content).status_code == 200
        self.program_says(day, values, "upload")

    @rule(day=days, level=levels, second=st.booleans())
    def enter(self, day, level, second):
        value = self.fresh(level)
        typed = {"day": day, self.tag.replace("/tags/", "tag "): value} | ({"second": "on"} if second else {})
        self.confirm(self.client.post("/enter", data=typed))
        self.change(
            day, [*self.samples[day] * second, (value, "second" if second else "person")], by_hand=True
        )

    @rule(day=days, some=st.lists(levels, min_size=1, max_size=2), dropped=st.booleans())
    def paste_or_drop(self, day, some, dropped):
        values = list(map(self.fresh, some))
        text = "Date\tBOD5\n" + "".join(f"{day}\t{value}\n" for value in values)
        post = self.client.post
        self.confirm(
            post("/enter/files", files={"files": ("a.txt", text)})
            if dropped
            else post("/enter/pasted", data={"pasted": text})
        )
        self.change(day, [(value, "person") for value in values], by_hand=True)

    @rule(day=days, level=st.none() | levels)
    def edit_watched_sheet(self, day, level):
        self.sheet[day] = level and self.fresh(level)
        path = self.folder / "lab.csv"
        lines = (f"{each},{self.sheet.get(each) or ''},7\n" for each in DAYS)
        path.write_text(f"Date,{BOD},pH\n{''.join(lines)}")
        os.utime(path, (1.7e9 + next(self.serial),) * 2)
        connector = FilesConnector(Files(path=path), self.service)
        connector._look()
        connector._look()
        before = self.samples[day]
        if level:
            self.program_says(day, [self.sheet[day]], "sheet")
        after = [each for each in self.samples[day] if each[1] != "sheet" or each[0] == self.sheet[day]]
        self.samples[day] = before
        self.change(day, after)

    @rule(day=days)
    def withdraw(self, day):
        if self.samples[day]:
            (value, _), *rest = self.samples[day]
            key = re.search(rf'name="reading" value="(\d+ {value} 0)"', self.client.get(self.tag).text)[1]
            self.client.post(f"{self.tag}/withdraw", data={"reading": key})
            self.change(day, rest, by_hand=True)

    @precondition(lambda self: self.undoable)
    @rule()
    def undo(self):
        form = read_form(self.client.get("/changes"), "/changes/undo")
        assert self.client.post("/changes/undo", data=form).status_code == 200
        (day, self.samples[day]), self.undoable = self.undoable, None

    @precondition(lambda self: not self.is_renamed)
    @rule()
    def rename(self):
        self.client.post(f"{self.tag}/names", data={"other": "AI7 (g/L)"})
        self.is_renamed, self.undoable = True, None

    @rule(name=sensors, limit=st.sampled_from([250, 400]))
    def set_limit(self, name, limit):
        if name in self.service.runners and limit != self.limit:
            self.client.post(f"/sensors/{name}/limits", data={"limit": limit})
            self.limits["person"], self.undoable = limit, None

    @rule(name=sensors, limit=st.sampled_from([None, 280, 500]))
    def rebuild(self, name, limit):
        self.service.install(name, limited(name, limit))
        self.limits |= {name: limit} if limit else {}

    @rule(name=sensors, action=st.sampled_from(["restore", "stop", "start", "delete"]))
    def manage(self, name, action):
        self.client.post(f"/sensors/{name}/{action}", data={"number": 1, "confirmation": name})

    @rule(killed=st.booleans())
    def restart(self, killed):
        with patch.object(SensorWriter, "save_checkpoint") if killed else ExitStack():
            self.opened.close()
        self.start()

    @property
    def limit(self):
        return self.limits.get("person") or min(self.limits.values())

    @property
    def values(self):
        return {
            day: sorted(value for value, _ in samples) for day, samples in self.samples.items() if samples
        }

    @invariant()
    def all_samples_are_on_record(self):
        _, *lines = self.client.get("/api/readings.csv", params={"tags": "BOD5"}).text.splitlines()
        assert sorted((line[:10], float(line[11:])) for line in lines) == [
            (day, value) for day, values in self.values.items() for value in values
        ]

    @invariant()
    def each_sensor_predicts_what_predict_would(self):
        rig.eventually(self.service.wait_until_applied)
        means = [np.mean(self.values[day]) if day in self.values else None for day in DAYS]
        frame = INPUTS.with_columns(pl.Series(BOD, means, pl.Float64))
        steps = frame["time"].cast(pl.Datetime("us")).to_physical().to_numpy()
        for name, runner in self.service.runners.items():
            found = tabulate_predictions(runner.sensor.engine, steps, runner.sensor.provenance.last)
            rig.assert_same(rig.as_records(found), rig.as_records(limited(name, self.limit).predict(frame)))
            assert [row["measured"] for row in self.client.predictions(name)] == pytest.approx(means)

    @invariant()
    def the_permit_judges_each_sample(self):
        periods = {row["start"][:10]: row for row in self.client.get("/api/permit").json()["periods"]}
        found = {day: (row["results"], row["value"]) for day, row in periods.items() if row["results"]}
        assert found == {day: (len(values), values[-1]) for day, values in self.values.items()}
        assert all(periods[day]["breached"] for day, values in self.values.items() if values[-1] > 300)

    @invariant()
    def an_alarm_stands_for_the_newest_breach_and_none_without_one(self):
        rig.eventually(self.service.wait_until_applied)
        self.client.alarms.look()
        stands = any(
            each["active"] and each["kind"] == "measured breach"
            for each in self.client.get("/api/alarms").json()
        )
        breaches = [values[-1] > self.limit for values in self.values.values()]
        if self.service.runners and breaches[-1:] == [True]:
            assert stands
        assert any(breaches) or not stands


Plant.TestCase.settings = settings(max_examples=3, stateful_step_count=20, phases=[Phase.generate])
TestPlant = Plant.TestCase


def test_a_week_in_which_everything_happens():
    """Hypothesis switches some rules off in each of its few runs, so this takes each once."""
    first, second, third = DAYS[:3]
    plant = Plant()
    steps = [
        (plant.edit_watched_sheet, {"day": first, "level": 310}),
        (plant.rename, {}),
        (plant.send, {"day": second, "level": 310, "through": "b", "renamed": True}),
        (plant.enter, {"day": second, "level": 200, "second": False}),
        (plant.send_again, {}),
        (plant.manage, {"name": "b", "action": "stop"}),
        (plant.upload, {"day": third, "some": [310, 200]}),
        (plant.withdraw, {"day": first}),
        (plant.restart, {"killed": True}),
        (plant.undo, {}),
        (plant.manage, {"name": "b", "action": "start"}),
        (plant.rebuild, {"name": "a", "limit": 280}),
        (plant.manage, {"name": "a", "action": "restore"}),
        (plant.set_limit, {"name": "b", "limit": 250}),
        (plant.paste_or_drop, {"day": first, "some": [200, 310], "dropped": True}),
        (plant.edit_watched_sheet, {"day": second, "level": None}),
        (plant.manage, {"name": "a", "action": "stop"}),
        (plant.manage, {"name": "a", "action": "delete"}),
    ]
    try:
        for step, arguments in steps:
            step(**arguments)
            plant.all_samples_are_on_record()
            plant.each_sensor_predicts_what_predict_would()
            plant.the_permit_judges_each_sample()
            plant.an_alarm_stands_for_the_newest_breach_and_none_without_one()
        assert (list(plant.service.runners), len(plant.values)) == (["b"], 3)
    finally:
        plant.teardown()
