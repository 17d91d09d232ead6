"""Each earlier format of the model file, turned into the next. A released format never changes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clearwell.language import say
from clearwell.sensor.data.bins import Bins
from clearwell.sensor.distribution import Distribution
from clearwell.sensor.online.prediction_log import LOGGED_SHARES, SAMPLES
from clearwell.sensor.storage.archive import Document
from clearwell.sensor.task import DEFAULT_FALSE_ALARMS
from clearwell.timeutils import DAY, NEVER

_BINS_OF_FORMAT_1 = ("times", "measured", "usable", "faults", "counts", "above")


def _from_format_1(document: Document) -> Document:
    """Format 1 held the code's own classes and fields. Its fitted members are left behind."""
    sensor = _unwrap(document["sensor"])
    engine, origin = sensor["engine"], sensor["origin"]
    task = engine["task"]
    for signal in (task["target"], *task["inputs"]):
        signal |= {"daily": signal.pop("dated"), "ahead": False}
    daily = task["grid"].pop("dated")
    task["grid"] |= {"daily": daily, "lead": DAY if daily else 0}
    for series in engine["history"]:
        if len({len(values) for values in series["bins"].values()}) > 1:
            raise ValueError(say("its history has lost values"))
        bins = Bins.of_means(*(series["bins"][name] for name in _BINS_OF_FORMAT_1))
        if task["timed"]:
            bins = bins.mark_surprises(NEVER, cautious=series is engine["history"][0])
        series |= {"raw": series.pop("tail"), "bins": bins}
    for validation in sensor["validations"]:
        validation["scored"]["weights"] = validation["scored"]["weights"].astype(np.float32)
    stored_member = document["sensor"]["engine"]["fields"]["tracks"][0]["fields"]["training"]["fields"]
    model = _model_of_format_1(origin.pop("model"), origin.pop("seed"), stored_member["members"][0]["fields"])
    durable = {
        "task": task,
        "model": model,
        "conventions": sensor["habits"],
        "history": engine["history"],
        "issued": [_issued_of_format_1(track) for track in engine["tracks"]],
        "last_issued": engine["clock"],
        "reported": sensor["reported"],
        "validations": sensor["validations"],
        "provenance": origin,
    }
    return {"format": 2, "sensor": durable, "fitted": [{} for _ in engine["tracks"]]}


def _unwrap(value: Any) -> Any:
    match value:
        case {"kind": _, "fields": fields} | {"dict": fields}:
            return _unwrap(fields)
        case dict():
            return {name: _unwrap(item) for name, item in value.items()}
        case list() | tuple():
            return type(value)(_unwrap(item) for item in value)
    return value


def _model_of_format_1(name: str, seed: int, member: Document) -> Document:
    """What `--set` gave survived only inside the lone member."""
    if name in ("auto", "last-value"):
        return {"estimator": name, "settings": {}, "seed": seed}
    kind, settings = member["estimator"]["kind"], dict(member["estimator"]["fields"])
    recipe = member["recipe"]["fields"]
    own = {"filter": member["filter"] is not None}
    if recipe["columns"] == "window":
        own["window"] = recipe["steps"]
    if name == kind:  # it was given in Python, as an estimator
        estimator = {"estimator": kind, "settings": settings, "learned": {}}
        return {"estimator": estimator, "settings": own, "seed": seed}
    return {"estimator": name, "settings": settings | own, "seed": seed}


def _issued_of_format_1(track: Document) -> Document:
    ledger, training = track["ledger"], track["training"]
    bounds = ("scale", "lower", "upper", "chance_over", "chance_under")
    return {
        **{name: ledger[name] for name in ("times", "prediction", "input_states", "members")},
        "weights": ledger["weights"].astype(np.float32),
        **{name: ledger["bounds"][:, column].copy() for column, name in enumerate(bounds)},
        **dict.fromkeys(("from_inputs", "corrected", "followed"), np.full(len(ledger["times"]), np.nan)),
        **dict.fromkeys(("by_errors", "blended"), ledger["prediction"]),
        "usual_scale": ledger["bounds"][:, 0].copy(),
        "flags": ledger["doubts"],
        "learned_until": training["cutoff"],
        "member_names": [member["name"] for member in training["members"]],
    }


def _from_format_2(document: Document) -> Document:
    """Format 2 kept an interval and two chances of each prediction, and no more of its distribution."""
    sensor = document["sensor"]
    task = sensor["task"]
    task |= {"false_alarms": DEFAULT_FALSE_ALARMS, "watched_from": sensor["last_issued"]}
    task |= {"mended_at": NEVER, "changed_at": NEVER}
    for rows in (*sensor["issued"], *(validation["scored"] for validation in sensor["validations"])):
        distribution = Distribution.from_interval(rows["prediction"], rows.pop("lower"), rows.pop("upper"))
        for bound, below in (
            (task["limit"], 1 - rows.pop("chance_over")),
            (task["floor"], rows.pop("chance_under")),
        ):
            if bound is not None:
                distribution = distribution.passing_through(bound, below)
        rows["quantiles"] = distribution.quantiles
    for issued in sensor["issued"]:
        count = len(issued["times"])
        issued["unconfirmed"] = np.full(count, np.nan)
        issued["samples"] = np.full((count, SAMPLES * len(LOGGED_SHARES)), np.nan, np.float32)
    return document | {"format": 3}


MIGRATIONS: dict[int, Callable[[Document], Document]] = {1: _from_format_1, 2: _from_format_2}
