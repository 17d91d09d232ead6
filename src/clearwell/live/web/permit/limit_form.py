"""A limit as its form has it: in fields with labels, where `permit.toml` has keys."""

from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say, say_as
from clearwell.live.web.forms import parse_number
from clearwell.messages import locate
from clearwell.permits import Limit, permit
from clearwell.permits.periods import SAMPLE, is_rolling
from clearwell.settings import explain_fault

ROLLING, PERCENTILE = "rolling", "percentile"

LABELS = permit.LABELS | {
    "length": say("Rolling length"),
    "percentile": say("Percentile"),
    "when_sign": say_as("condition", "Is"),
    "when_value": say("Threshold"),
}
CHOICES = {
    "period": {
        SAMPLE: say_as("period", "each sample"),
        "day": say_as("period", "day"),
        "week": say_as("period", "week"),
        "month": say_as("period", "month"),
        "quarter": say_as("period", "quarter"),
        "year": say_as("period", "year"),
        ROLLING: say_as("period", "rolling"),
    },
    "statistic": {
        permit.MEAN: say_as("statistic", "mean"),
        permit.GEOMETRIC: say_as("statistic", "geometric mean"),
        permit.WEIGHTED: say_as("statistic", "flow-weighted mean"),
        permit.MAX: say_as("statistic", "highest value"),
        permit.MIN: say_as("statistic", "lowest value"),
        permit.TOTAL: say_as("statistic", "total mass"),
        PERCENTILE: say_as("statistic", "percentile"),
    },
    "when_sign": {
        "<=": say_as("condition", "at most"),
        "<": say_as("condition", "under"),
        ">=": say_as("condition", "at least"),
        ">": say_as("condition", "over"),
        "=": say_as("condition", "exactly"),
    },
    "non_detects": {
        "half": say("half its detection limit"),
        "zero": say_as("non-detect", "zero"),
        "limit": say("its detection limit"),
    },
    "week_starts": {
        "monday": say("Monday"),
        "tuesday": say("Tuesday"),
        "wednesday": say("Wednesday"),
        "thursday": say("Thursday"),
        "friday": say("Friday"),
        "saturday": say("Saturday"),
        "sunday": say("Sunday"),
    },
}
NEW_LIMIT = {"period": "month", "statistic": "mean"}

_NUMBERS = ("at_most", "at_least", "zero_as", "decimals")
_SIGNS = {"≤": "<=", "≥": ">=", "==": "="}


def fill_form(limit: Limit) -> dict[str, Any]:
    fields = limit.model_dump(exclude_defaults=True)
    if is_rolling(limit.period):
        fields |= {"period": ROLLING, "length": limit.period}
    if limit.percentile:
        fields |= {"statistic": PERCENTILE, "percentile": f"{100 * limit.percentile:g}"}
    if condition := limit.condition:
        sign = _SIGNS.get(condition.comparison, condition.comparison)
        fields |= {"when": condition.column, "when_sign": sign, "when_value": condition.value}
    return fields


def read_form(fields: Mapping[str, Any]) -> Limit:
    """`fields` are those that are not empty."""
    settings = {key: fields[key] for key in Limit.model_fields if key in fields}
    settings |= {key: parse_number(fields.get(key, ""), LABELS[key]) for key in _NUMBERS}
    if fields.get("period") == ROLLING:
        settings["period"] = _require(fields, "length")
    if fields.get("period") == SAMPLE:
        settings["statistic"] = None
    elif fields.get("statistic") == PERCENTILE:
        settings["statistic"] = _require(fields, "percentile").rstrip("% ") + "%"
    if "when" in fields:
        threshold = parse_number(_require(fields, "when_value"), LABELS["when_value"])
        settings["when"] = f"{fields['when']} {_require(fields, 'when_sign')} {threshold:.12g}"
    try:
        return Limit.model_validate(settings)
    except ValidationError as error:
        raise ClearwellError(
            join_sentences(*(_describe(fault, fields) for fault in error.errors()))
        ) from None


def _require(fields: Mapping[str, Any], key: str) -> str:
    if key not in fields:
        raise ClearwellError(say("Fill in “{field}” too.", field=LABELS[key]))
    return str(fields[key])


def _describe(fault: Mapping[str, Any], fields: Mapping[str, Any]) -> str:
    if not fault["loc"]:  # settings that do not go together
        return explain_fault(fault)
    key = fault["loc"][0]
    if key == "period" and fields.get(key) == ROLLING:
        return say("“{field}” is whole days or hours, such as 30d or 4h.", field=LABELS["length"])
    if key == "statistic" and fields.get(key) == PERCENTILE:
        return say("“{field}” is a number between 0 and 100, such as 95.", field=LABELS["percentile"])
    return locate(LABELS[key], explain_fault(fault))
