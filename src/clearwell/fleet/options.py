"""The keys of fleet.toml, and what each may hold."""

import codecs
import re
from collections.abc import Sequence
from typing import Annotated, Any, Self, get_args, get_type_hints

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    create_model,
    model_validator,
)

from clearwell.language import say
from clearwell.sensor.request import Request
from clearwell.settings import OneOrMore, Settings
from clearwell.timeutils import YEARS

INDEX = "index"  # the name of the fleet's own page

# A name must serve as a file's on every system.
_UNFIT_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE
)
_MAX_NAME_BYTES = 200


def _check_name(name: str) -> str:
    if _UNFIT_NAME.search(name) or name.casefold() == INDEX or len(name.encode()) > _MAX_NAME_BYTES:
        raise ValueError(
            say("it cannot be given to its files. Use a short one of letters, digits and dashes")
        )
    return name


def _check_encoding(encoding: str) -> str:
    try:
        codecs.lookup(encoding or "utf-8")
    except (LookupError, ValueError):
        raise ValueError(
            say('there is no encoding "{name}". Leave it out, or name one such as gb18030', name=encoding)
        ) from None
    return encoding


def _check_texts(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Name one mistake, where pydantic would name one for each form that the value might have had."""
    try:
        return validate(value)
    except ValidationError:
        raise ValueError(say("it must be text in quotation marks, or a list of such")) from None


def _make_task_field(hint: Any) -> Any:
    """A field of `Request` as an optional key."""
    if Sequence[str] in get_args(hint):
        return Annotated[hint, WrapValidator(_check_texts)], None
    return hint | None, None


class FleetFile(Settings):
    """The file's layout. Each table is checked apart, so that a mistake can be named with its sensor."""

    defaults: dict[str, Any] = Field(default_factory=dict)
    sensor: list[dict[str, Any]]

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        return say(
            "this is out of place. Put shared options under [defaults], "
            "and each sensor's under a [[sensor]] of its own"
        )

    @model_validator(mode="before")
    @classmethod
    def _require_sensors(cls, document: dict[str, Any]) -> dict[str, Any]:
        sensors = document.get("sensor")
        if not (sensors and isinstance(sensors, list)):
            raise ValueError(say("it needs a line [[sensor]] above each sensor"))
        return document


class ReadingOptions(Settings):
    """Those of `clearwell.read`."""

    time: str | None = None
    sheet: str | None = None
    encoding: Annotated[str, AfterValidator(_check_encoding)] | None = None
    timezone: str | None = None
    day_first: bool | None = None
    year: Annotated[int, Field(ge=YEARS[0], le=YEARS[-1])] | None = None
    header: int | str | None = None
    place: OneOrMore[str] | None = None
    test: OneOrMore[str] | None = None
    result: str | None = None
    unit: str | None = None
    exclude: OneOrMore[str] | None = None
    same: OneOrMore[str] | None = None
    calc: OneOrMore[str] | None = None


class _FitOptions(ReadingOptions):
    model_config = ConfigDict(strict=True)

    name: Annotated[str, AfterValidator(_check_name)] | None = None
    files: OneOrMore[str] | None = None
    model: str = "auto"
    set: dict[str, Any] = Field(default_factory=dict)
    seed: int = 0
    month_first: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_dashes(cls, table: dict[str, Any]) -> dict[str, Any]:
        """A key may be spelled as on the command line."""
        return {key.replace("-", "_"): value for key, value in table.items()}

    @model_validator(mode="after")
    def _check_date_order(self) -> Self:
        if self.day_first is not None and self.day_first == self.month_first:
            raise ValueError(say("day_first and month_first disagree. Keep one of them"))
        return self

    def to_dict(self) -> dict[str, Any]:
        """The keys that were given, with `month_first` put as `day_first`."""
        given = self.model_dump(exclude_unset=True, exclude={"month_first"})
        if self.month_first is not None:
            given["day_first"] = not self.month_first
        return given


TASK_FIELDS = {name: _make_task_field(hint) for name, hint in get_type_hints(Request).items()}

# The table of a [[sensor]], or of [defaults].
SensorOptions = create_model("SensorOptions", __base__=_FitOptions, **TASK_FIELDS)
