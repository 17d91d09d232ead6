"""Advice from a running sensor, which keeps the limits of the others and of the permit too."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.live.doses.permit_goals import PermitGoals
from clearwell.live.permit.present import describe_clock_doubt
from clearwell.live.permit.store import PermitStore
from clearwell.live.sensors.runner import SensorRunner
from clearwell.live.sensors.service import Service
from clearwell.live.storage.dose_plans import NO_EFFECT, DosePlan, DosePlanStore
from clearwell.messages import list_names
from clearwell.sensor.doses.amounts import DoseSetting, Usage, compare_usage, express_dose
from clearwell.sensor.doses.least_dose import DoseAdvice, find_least_dose
from clearwell.sensor.doses.question import Other, Question
from clearwell.sensor.doses.savings import Savings, estimate_savings
from clearwell.sensor.levers.roles import is_known_to_remove
from clearwell.sensor.online.status import Status, parse_status
from clearwell.timeutils import format_time, parse_duration

log = logging.getLogger(__name__)

# Each runner's last answer, with all that it was made from.
_answers: WeakKeyDictionary[SensorRunner, tuple[object, "NextDose"]] = WeakKeyDictionary()


@dataclass(frozen=True)
class NextDose:
    sensor: str
    plan: DosePlan
    time: int  # of the readings that it starts from
    problem: str = ""  # why there is no advice
    advice: DoseAdvice | None = None
    settings: tuple[DoseSetting, ...] = ()  # the lever's own unit first
    usage: tuple[Usage, ...] = ()  # before the advice was followed, and since

    @property
    def sentence(self) -> str:
        return self.advice.summary if self.advice else self.problem

    @property
    def status(self) -> Status:
        return parse_status(self.advice.status) if self.advice else Status()

    def as_record(self) -> dict[str, Any]:
        """As JSON can hold it."""
        return {
            "sensor": self.sensor,
            "time": str(np.datetime64(self.time, "us").astype("datetime64[s]")),
            "problem": self.problem or None,
            **(
                asdict(self.advice)
                if self.advice
                else {"lever": self.plan.lever, "dose": None, "keeps": False}
            ),
            "settings": [asdict(each) for each in self.settings],
            "usage": [asdict(each) for each in self.usage],
        }


def find_next_dose(service: Service, runner: SensorRunner) -> NextDose | None:
    """None for a sensor that has no plan. While nothing changes, the same answer is given again."""
    plan = DosePlanStore(service.database).find(runner.queries.id)
    if plan is None:
        return None
    if doubt := _describe_clock_doubt(runner):
        return NextDose(runner.name, plan, runner.sensor.engine.last_issued, doubt)
    runners = runner, *_list_affected(service, runner, plan)
    basis = (
        plan,
        PermitStore(service.database).latest().number,
        _list_stopped(service, plan),
        [(each.name, each.state.model, each.revision, _is_behind(each)) for each in runners],
    )
    last_basis, answer = _answers.get(runner, (None, None))
    if answer is None or last_basis != basis:
        answer = _follow_plan(service, runner, plan)
        _answers[runner] = basis, answer
    if answer.advice and _has_run_out(runner, answer.advice, answer.time):
        problem = say(
            "No advice: the last was for {hold} from the readings of {time}, and no newer ones have come.",
            hold=answer.advice.hold,
            time=format_time(answer.time),
        )
        return NextDose(runner.name, plan, answer.time, problem, usage=answer.usage)
    return answer


def list_next_doses(service: Service) -> Iterator[NextDose]:
    """Of every running sensor that has a plan."""
    return filter(None, (find_next_dose(service, runner) for runner in service.runners.values()))


def ask_once(
    service: Service,
    runner: SensorRunner,
    lever: str,
    wanted: str | None,
    confidence: str | None,
    hold: str | None,
    effect: str | None,
) -> DoseAdvice:
    """A question beside any plan. It too keeps the other sensors' limits."""
    if doubt := _describe_clock_doubt(runner):
        raise ClearwellError(doubt)
    engine, saved = runner.sensor.engine, DosePlanStore(service.database).find(runner.queries.id)
    question = Question.read(engine, lever, wanted, confidence=confidence, hold=hold, effect=effect)
    lever = question.record.lever.name
    advice = _advise(service, runner, saved if saved and saved.lever == lever else DosePlan(lever), question)
    if not (_is_behind(runner) or _has_run_out(runner, advice, engine.last_issued)):
        return advice
    warning = say(
        "The readings are overdue, so this is of {time}, and not of now.",
        time=format_time(engine.last_issued),
    )
    return replace(advice, keeps=False, summary=join_sentences(warning, advice.summary))


def estimate_plan_savings(service: Service, runner: SensorRunner) -> Savings:
    """The replay keeps the permit's limits of today, but cannot keep those of other sensors."""
    plan = DosePlanStore(service.database).find(runner.queries.id)
    if plan is None:
        raise ClearwellError(say("Set up the dose for the next shift first, on the Dose tab."))
    if affected := [other.name for other in _list_affected(service, runner, plan)]:
        raise ClearwellError(
            say(
                "No estimate: the advice also keeps the limits of {sensors}, which the replay "
                "cannot, so it would promise too much.",
                sensors=list_names(affected),
            )
        )
    question = read_plan(runner, plan)
    permit = PermitGoals.read(service, runner, question.confidence)
    savings = estimate_savings(question.keeping(permit.goals), flow=plan.flow, price=plan.price)
    return replace(savings, summary=join_sentences(savings.summary, _describe_skipped([permit])))


def read_plan(runner: SensorRunner, plan: DosePlan) -> Question:
    task = runner.sensor.task
    if task.limit is None and task.floor is None:
        raise ClearwellError(
            say("{target} has no limit for a dose to keep. Set one under Limits.", target=task.target.label)
        )
    effect, hold = plan.effect or None, plan.hold or None
    question = Question.read(
        runner.sensor.engine, plan.lever, confidence=plan.confidence, hold=hold, effect=effect
    )
    if plan.units not in (None, (question.record.lever.unit, task.target.unit)):
        raise ClearwellError(
            say("No advice: the sensor's units have changed. State the effect and the price again.")
        )
    return question


def list_candidates(service: Service, runner: SensorRunner) -> list[SensorRunner]:
    """The other sensors that have a limit: one for each further target."""
    others = {
        other.target.tag.id: other
        for other in service.runners.values()
        if other.sensor.task.timed and (other.sensor.task.limit, other.sensor.task.floor) != (None, None)
    }
    return [other for tag, other in others.items() if tag != runner.target.tag.id]


def _list_affected(service: Service, runner: SensorRunner, plan: DosePlan) -> list[SensorRunner]:
    """Those that read the lever, that it is known to act on, or that it was said to."""

    def is_affected(other: SensorRunner) -> bool:
        if stated := plan.other_effects.get(other.name):
            return stated != NO_EFFECT
        reads_it = _find_own_name(runner, plan.lever, other) is not None
        return reads_it or is_known_to_remove(plan.lever, other.sensor.task.target.name)

    return list(filter(is_affected, list_candidates(service, runner)))


def _follow_plan(service: Service, runner: SensorRunner, plan: DosePlan) -> NextDose:
    time, usage = runner.sensor.engine.last_issued, tuple[Usage, ...]()
    try:
        question = read_plan(runner, plan)
        if plan.followed_since is not None:
            usage = compare_usage(question, plan.followed_since, plan.price, plan.flow)
        if _is_behind(runner):
            raise ClearwellError(
                say(
                    "No advice: the sensor's readings end at {time}, and are overdue.", time=format_time(time)
                )
            )
        advice = _advise(service, runner, plan, question)
    except ClearwellError as error:
        return NextDose(runner.name, plan, time, str(error), usage=usage)
    except Exception:  # one that escaped would take the trend's page and MQTT with it
        log.exception("%s: the dose could not be worked out", runner.name)
        return NextDose(
            runner.name, plan, time, say("No advice: it could not be worked out. The log says why.")
        )
    settings = express_dose(question.engine, question.record, advice.dose, plan.strength, plan.flow)
    return NextDose(runner.name, plan, time, "", advice, settings, usage)


def _advise(service: Service, runner: SensorRunner, plan: DosePlan, question: Question) -> DoseAdvice:
    affected = _list_affected(service, runner, plan)
    permits = {each: PermitGoals.read(service, each, question.confidence) for each in (runner, *affected)}
    others = [
        Other(
            other.sensor.engine,
            plan.other_effects.get(other.name) or None,
            _find_own_name(runner, plan.lever, other),
            _is_behind(other),
            permits[other].goals,
        )
        for other in affected
    ]
    advice = find_least_dose(question.keeping(permits[runner].goals), others, _list_stopped(service, plan))
    return replace(advice, summary=join_sentences(advice.summary, _describe_skipped(permits.values())))


def _describe_skipped(permits: Iterable[PermitGoals]) -> str:
    names = list_names([name for permit in permits for name in permit.skipped])
    return names and say("It does not weigh the permit's {limits}, which a dose could break.", limits=names)


def _list_stopped(service: Service, plan: DosePlan) -> list[str]:
    """The sensors that the lever was said to affect, and that no longer run."""
    stated = [name for name, effect in plan.other_effects.items() if effect != NO_EFFECT]
    return [name for name in stated if name not in service.runners]


def _find_own_name(runner: SensorRunner, lever: str, other: SensorRunner) -> str | None:
    """The input of `other` that is the same tag as the lever."""
    ours, theirs = runner.links.get(lever), other.links
    names = (signal.name for signal in other.sensor.task.inputs if signal.name in theirs)
    return next((name for name in names if ours and theirs[name].tag.id == ours.tag.id), None)


def _has_run_out(runner: SensorRunner, advice: DoseAdvice, time: int) -> bool:
    """Whether the hold that began after the step `time` is over, and the wait for newer readings too."""
    end = time + runner.sensor.task.grid.lead + parse_duration(advice.hold, "--for")
    return runner.now() > end + runner.grace


def _describe_clock_doubt(runner: SensorRunner) -> str:
    """Behind its readings, the clock cannot tell how old they are."""
    if runner.sensor.engine.last_issued <= runner.now():
        return ""
    tags = (tag for tag, _ in runner.links.values() if not tag.parts)
    return next(filter(None, (describe_clock_doubt(runner.record, tag) for tag in tags)), "")


def _is_behind(runner: SensorRunner) -> bool:
    return bool(runner.problem) or runner.silent()
