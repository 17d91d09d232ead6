"""How one sensor stands: its figures, and whatever about it needs attention."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from clearwell.language import say, say_count
from clearwell.live.alarms.conditions import AlarmKind
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.web.context import AppState
from clearwell.live.web.watch.latest import Chance, LatestPrediction, LatestResult
from clearwell.live.web.watch.sparkline import Sparkline
from clearwell.live.web.wording import roughly
from clearwell.permits.ranges import Verdict
from clearwell.sensor.alarm_rule import Side
from clearwell.sensor.online.status import OK, parse_status
from clearwell.timeutils import DAY

Tone = Literal["poor", "mixed", "waiting", "good"]

_WORST_FIRST = ("poor", "mixed", "waiting", "good")


class CardLine(NamedTuple):
    tone: Tone
    text: str


@dataclass(frozen=True)
class Card:
    """Its colour is that of its first remark, so the two cannot disagree."""

    runner: SensorRunner
    newest: list[LatestPrediction]  # one for each horizon
    result: LatestResult | None
    remarks: list[CardLine]  # the worst first, and never none

    @classmethod
    def of(cls, app: AppState, runner: SensorRunner) -> Self:
        newest, result = LatestPrediction.of(runner), LatestResult.of(runner)
        remarks = [CardLine("poor", text) for text in _find_trouble(app, runner, newest, result)]
        remarks += [
            CardLine("mixed", text) for text in dict.fromkeys(_find_doubts(app, runner, newest, result))
        ]
        if not newest:
            remarks.append(CardLine("waiting", say("No prediction yet")))
        return cls(runner, newest, result, remarks or [CardLine("good", say("Working normally"))])

    @property
    def tone(self) -> Tone:
        return self.remarks[0].tone

    def list_chances(self, latest: LatestPrediction) -> list[Chance]:
        """A prediction that is old, or that its result has proved wrong, may warn but reassures nobody."""

        def is_disproved(chance: Chance) -> bool:
            result = self.result
            if not result or result.time < latest.time:
                return False
            return result.judge(chance.side, chance.bound) is Verdict.BREACHED

        return [
            each for each in latest.chances if each.is_warning or not (latest.overdue or is_disproved(each))
        ]

    @property
    def trend(self) -> Sparkline | None:
        return Sparkline.of(self.runner)

    @property
    def freshness(self) -> str:
        """When the last good reading was taken; empty if there is none."""
        taken = self.runner.last_good()
        if taken is None:
            return ""
        now = self.runner.now()
        if self.runner.step < DAY:
            return say("{duration} ago", duration=roughly(max(now - taken, 0)))
        days = max(now // DAY - taken // DAY, 0)
        if days < 2:
            return say("yesterday") if days else say("today")
        return say_count("{count} day ago", "{count} days ago", days)


def list_cards(app: AppState, runners: Iterable[SensorRunner]) -> list[Card]:
    """Trouble first."""
    cards = [Card.of(app, runner) for runner in runners]
    return sorted(cards, key=lambda card: (_WORST_FIRST.index(card.tone), card.runner.name))


def _find_trouble(
    app: AppState, runner: SensorRunner, newest: list[LatestPrediction], result: LatestResult | None
) -> list[str]:
    """What the newest figures show, which does not wait for an alarm, and any other alarm that stands."""
    breaches = {text: kind for kind, text in _find_breaches(runner, newest, result)}
    own = (alarm for alarm in app.alarms.store.list_standing() if runner.name in alarm.sensors)
    alarms = [alarm for alarm in own if alarm.kind not in breaches.values()]
    titles = [say("Alarm: {title}", title=alarm.title) for alarm in alarms]
    return [text for text in (runner.problem, *breaches, *dict.fromkeys(titles)) if text]


def _find_breaches(
    runner: SensorRunner, newest: list[LatestPrediction], result: LatestResult | None
) -> Iterator[tuple[AlarmKind, str]]:
    predictions = np.array([latest.prediction for latest in newest], float)
    likely = {chance.side for latest in newest for chance in latest.chances if chance.is_likely}
    for side in Side:
        if (bound := side.bound(runner.sensor.task)) is None:
            continue
        if result and result.judge(side, bound) is Verdict.BREACHED:
            yield AlarmKind.MEASURED, _word_breach(side, bound).measured
        if side in likely:
            yield AlarmKind.LIKELY, _word_breach(side, bound).likely
        elif side.breaks(bound, predictions).any():  # as when a new model's limit has no chance yet
            yield AlarmKind.LIKELY, _word_breach(side, bound).predicted


def _find_doubts(
    app: AppState, runner: SensorRunner, newest: list[LatestPrediction], result: LatestResult | None
) -> Iterator[str]:
    task = runner.sensor.task
    for side in Side:
        if (
            result
            and (bound := side.bound(task)) is not None
            and result.judge(side, bound) is Verdict.CANNOT_TELL
        ):
            yield _word_breach(side, bound).unclear
    # A laboratory's result comes after the prediction of its day, whose status thus knows nothing of it.
    if result and result.results.find_surprises()[-1] and all(latest.status == OK for latest in newest):
        yield say("The last result is surprising, so check it")
    bounds = sum(bound is not None for bound in (task.limit, task.floor))
    for latest in newest:
        for chance in latest.chances:
            if chance.is_warning and not chance.is_likely:
                yield _word_breach(chance.side, chance.bound).possible
        if latest.overdue:
            yield say("Out of date: no new readings")
        if latest.status != OK:
            yield say("Status: {status}", status=parse_status(latest.status).describe())
        if latest.prediction is not None and len(latest.chances) < bounds:
            yield say("The chance of breaking its present limit comes with the next prediction")
    for source in app.sources():
        if source.fault and runner.name in source.sensors:
            yield say("Its source {source} has a fault", source=source.name)


class _BreachWords(NamedTuple):
    measured: str
    unclear: str
    likely: str
    predicted: str
    possible: str


def _word_breach(side: Side, bound: float) -> _BreachWords:
    if side is Side.LIMIT:
        return _BreachWords(
            measured=say("The last result is over the limit of {bound}", bound=bound),
            unclear=say("The last result may be over the limit of {bound}", bound=bound),
            likely=say("Likely to be over the limit of {bound}", bound=bound),
            predicted=say("Predicted to be over the limit of {bound}", bound=bound),
            possible=say("May be over the limit of {bound}", bound=bound),
        )
    return _BreachWords(
        measured=say("The last result is under the limit of {bound}", bound=bound),
        unclear=say("The last result may be under the limit of {bound}", bound=bound),
        likely=say("Likely to be under the limit of {bound}", bound=bound),
        predicted=say("Predicted to be under the limit of {bound}", bound=bound),
        possible=say("May be under the limit of {bound}", bound=bound),
    )
