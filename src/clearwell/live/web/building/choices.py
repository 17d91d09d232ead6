"""What the engineer wants of the sensors, as the form holds it, and the fit that each target then needs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Self

from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import name_option, say
from clearwell.live.record.new_tags import find_usual_delay
from clearwell.live.record.tags import Kind, Tag
from clearwell.live.web.forms import parse_number
from clearwell.records import Table
from clearwell.sensor import Sensor, fit
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.choose_inputs import choose_inputs, explain_uselessness
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.request import Request, parse_length
from clearwell.timeutils import DAY, HOUR, MINUTE, format_duration

MAX_TARGETS = 50

_TEXTS = ("kind", "delay", "horizon", "composite", "every", "choice", "model")
_QUICK = DAY  # an analysis that takes no longer is worth waiting for, beside BOD's five days


@dataclass(frozen=True)
class Offer:
    """A column that may be predicted, or be an input."""

    tag: Tag
    result_time: int
    bounds: Mapping[Side, float | None]  # its tag's, in the column's unit
    written: int  # the record's version that last wrote to it

    @property
    def is_quick_analysis(self) -> bool:
        return self.tag.sampled and 0 < self.result_time <= _QUICK

    @property
    def is_bod(self) -> bool:
        return bool(find_usual_delay(self.tag.name)) and self.result_time > _QUICK


@dataclass(frozen=True)
class Order:
    """One sensor to fit."""

    request: Request
    delays: Mapping[str, int]  # of every column
    model: ModelChoice
    new_bounds: Mapping[Side, float | None]  # those that the engineer changed
    written: int  # differs once any of its tags has other readings

    def fit(self, table: Table) -> Sensor:
        request, notes = self.request, list[str]()
        target = table.column(request.target)
        if request.inputs is None and not explain_uselessness(target):  # which `fit` refuses
            columns, _, notes = choose_inputs(table, target, request)
            request = replace(request, inputs=[column.name for column in columns])
        inputs = [f"{name}@{format_duration(self.delays[name])}" for name in request.inputs or ()]
        arguments = asdict(replace(request, inputs=inputs))
        model = self.model
        sensor = fit(table, **arguments, model=model.estimator, settings=model.settings, seed=model.seed)
        assumptions = (*sensor.provenance.assumptions, *notes)
        return replace(sensor, provenance=replace(sensor.provenance, assumptions=assumptions))


@dataclass(frozen=True)
class Choices:
    """Columns go by name. All but the targets and their limits hold for each sensor."""

    targets: tuple[str, ...] = ()
    bounds: Mapping[tuple[str, Side], str] = field(default_factory=dict)  # only those that were changed
    kind: str = "soft"  # or "forecast"
    delay: str = ""  # the least that the targets' results are taken to need
    horizon: str = ""
    composite: str = ""
    every: str = ""
    choice: str = "all"  # or "ticked", for the `inputs` alone
    model: str = "auto"
    waits: bool = True  # a BOD sensor waits for its sample's quick analyses, which then count as known
    inputs: tuple[str, ...] = ()
    ahead: tuple[str, ...] = ()

    @classmethod
    def from_form(cls, form: FormData, table: Table) -> Self:
        def list_columns(name: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(table.column(str(text)).name for text in form.getlist(name)))

        def read(name: str) -> str:
            return str(form.get(name, "")).strip()

        targets = list_columns("target")
        fields = {(name, side): f"{side} {name}" for name in targets for side in Side}
        texts = {name: read(name) for name in _TEXTS if name in form}
        return replace(
            cls(targets, inputs=list_columns("inputs"), ahead=list_columns("ahead"), waits="waits" in form),
            bounds={key: read(name) for key, name in fields.items() if read(name) != read(f"shown {name}")},
            **texts,  # type: ignore[arg-type]
        )

    @classmethod
    def from_sensor(cls, sensor: Sensor, tags: Mapping[str, Tag]) -> Self:
        task, grid = sensor.task, sensor.task.grid
        averaged = grid.every > 1 and not (grid.daily or grid.phase)
        end, target = grid.lead % DAY, task.target
        return cls(
            targets=(target.name,),
            kind="forecast" if task.forecasts else "soft",
            delay=format_duration(target.delay) if target.delay and not tags[target.name].result_time else "",
            horizon=", ".join(map(format_duration, task.horizons)) if task.forecasts else "",
            composite=f"{end // HOUR:02}:{end % HOUR // MINUTE:02}" if task.composite else "",
            every=format_duration(grid.every) if averaged else "",
            choice="ticked",
            model=sensor.model.name,
            waits=not any(0 < signal.delay <= _QUICK for signal in task.inputs),
            inputs=tuple(signal.name for signal in task.inputs),
            ahead=tuple(signal.name for signal in task.inputs if signal.ahead),
        )

    def list_orders(self, offers: Mapping[str, Offer], earlier: Sensor | None) -> list[Order]:
        """What the form does not show, such as the method's seed, stays as the `earlier` sensor has it."""
        if not 0 < len(self.targets) <= MAX_TARGETS:
            raise ClearwellError(
                say("Tick what to predict: at least one tag, and at most {most}.", most=MAX_TARGETS)
            )
        if self.kind == "forecast" and not self.horizon:
            raise ClearwellError(say("{--horizon}: say how far, such as 1h."))
        model = earlier.model if earlier and earlier.model.name == self.model else ModelChoice(self.model)
        orders, written = [], max(offer.written for offer in offers.values())
        for target in self.targets:
            changed = {
                side: parse_number(text, say("{field} of {tag}", field=name_option(f"--{side}"), tag=target))
                for (name, side), text in self.bounds.items()
                if name == target
            }
            bounds = {**offers[target].bounds, **changed}
            request = replace(
                self._describe(target, offers),
                limit=bounds[Side.LIMIT],
                floor=bounds[Side.FLOOR],
                false_alarms=earlier.task.false_alarms if earlier else None,
            )
            request.check()
            orders.append(Order(request, self._list_delays(offers[target], offers), model, changed, written))
        return orders

    def _describe(self, target: str, offers: Mapping[str, Offer]) -> Request:
        forecast = self.kind == "forecast"
        least = parse_length(self.delay, "--delay", allow_zero=True) if self.delay else 0
        delay = max(offers[target].result_time, least)
        composites = [name for name in self.targets if offers[name].tag.kind is Kind.COMPOSITE]
        return Request(
            target,
            inputs=[name for name in self.inputs if name != target] if self.choice == "ticked" else None,
            delay=format_duration(delay) if delay or forecast else None,  # a soft sensor needs some
            horizon=self.horizon if forecast else None,
            every=self.every or None,
            ahead=[name for name in self.ahead if forecast and name != target],
            composite=(self.composite or None) if target in (composites or self.targets) else None,
        )

    def _list_delays(self, target: Offer, offers: Mapping[str, Offer]) -> dict[str, int]:
        waits = self.waits and self.kind == "soft" and target.is_bod
        return {
            name: 0 if waits and each.is_quick_analysis else each.result_time for name, each in offers.items()
        }


def format_bound(bound: float | None) -> str:
    return "" if bound is None else f"{bound:.12g}"
