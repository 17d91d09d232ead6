"""Explanations, what-if and advice as JSON. They change nothing, here or at the plant."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.doses.next_dose import ask_once, find_next_dose
from clearwell.live.storage.database import NotFoundError
from clearwell.live.web.api import Refusal
from clearwell.live.web.context import ThisApp, ThisRunner
from clearwell.live.web.forms import parse_number

router = APIRouter(prefix="/api/sensors/{name}", responses={"4XX": {"model": Refusal}})


@router.get("/explanation")
def explanation(
    runner: ThisRunner,
    at: Annotated[str | None, Query(description="The predicted time. Default: the newest.")] = None,
    horizon: Annotated[str | None, Query(description="Such as 6h. Default: the nearest.")] = None,
) -> dict[str, Any]:
    """The causes of one prediction, and each input's share of it."""
    runner.wait_until_applied()
    return runner.sensor.explain(None, at, horizon).as_record()


@router.get("/what-if")
def what_if(
    runner: ThisRunner,
    lever: Annotated[str, Query(description="One of the sensor's inputs.")],
    hold: Annotated[str, Query(description="How long it is held, such as 3d.")],
    by: Annotated[str | None, Query(description="Its move, such as 0.5, -0.5 or 15%25 (15%).")] = None,
    to: Annotated[float | None, Query(description="Or its new value.")] = None,
) -> dict[str, Any]:
    """The total effect of holding a lever at another value, step by step."""
    # A plus in an address is read as a space, so it cannot be what tells a move from a new value.
    if by is not None and to is None:
        change: str | float = by if by.strip().startswith(("+", "-")) else f"+{by}"
    elif to is not None and by is None:
        change = to
    else:
        raise ClearwellError(say('Give either "by", the size of the move, or "to", the new value.'))
    runner.wait_until_applied()
    return runner.sensor.what_if(None, lever, change, hold).as_record()


@router.get("/advice")
def advice(
    app: ThisApp,
    runner: ThisRunner,
    want: Annotated[
        str | None, Query(description="A limit such as >=0.4, or a value of the target or of `input`.")
    ] = None,
    dose: Annotated[str | None, Query(description="The input that is to be set.")] = None,
    effect: Annotated[str | None, Query(description="Of one unit more of it, such as 0.5..1.")] = None,
    confidence: Annotated[str | None, Query(description="The share of results that are to keep it.")] = None,
    hold: Annotated[str | None, Query(description="How long the dose stays as it is set.")] = None,
    input: Annotated[str | None, Query(description="For a sensor of the dose itself: the residual.")] = None,
) -> dict[str, Any]:
    """The least `dose` that keeps a limit, or what operators dosed to get a value in `input`."""
    runner.wait_until_applied()
    if dose is not None and input is None:
        return asdict(ask_once(app.service, runner, dose, want, confidence, hold, effect))
    wanted = None if input is None else parse_number(want or "", "want")
    if input is not None and wanted is not None and (dose, effect, confidence, hold) == (None,) * 4:
        return asdict(runner.sensor.advise(None, input, wanted))
    raise ClearwellError(say('Give either "dose", with any of its options, or "input" with "want" alone.'))


@router.get("/dose")
def next_dose(app: ThisApp, runner: ThisRunner) -> dict[str, Any]:
    """The dose for the next shift, as it is set up on the sensor's Dose tab."""
    runner.wait_until_applied()
    if found := find_next_dose(app.service, runner):
        return found.as_record()
    raise NotFoundError(
        say('"{sensor}" advises no dose yet. Set that up on its Dose tab.', sensor=runner.name)
    )
