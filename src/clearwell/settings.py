"""Settings files: TOML, checked against a pydantic model, with each mistake named in one kind of message."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from clearwell.errors import ClearwellError
from clearwell.language import join_items, join_sentences, join_with, say, say_count
from clearwell.messages import locate, suggest
from clearwell.timeutils import parse_duration

MAX_MISTAKES = 20  # named in one message

# In place of pydantic's own words, by its type of error.
_REASONS = {
    "missing": say("this setting is missing."),
    "string_type": say("it must be text in quotation marks."),
    **dict.fromkeys(("bool_type", "bool_parsing"), say("it must be true or false.")),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), say("it must be a whole number.")),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), say("it must be a number.")),
    **dict.fromkeys(("dict_type", "model_type"), say("it must be a table.")),
    **dict.fromkeys(("list_type", "tuple_type"), say("it must be a list.")),
}


class Settings(BaseModel):
    """A table of a settings file. A validator refuses a value by raising `ValueError` with the reason."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def explain_unknown(cls, key: str) -> str:
        """What to say of a key that this table does not have."""
        known = [field.alias or name for name, field in cls.model_fields.items() if not field.exclude]
        if suggestion := suggest(key, known):
            return join_sentences(say("there is no such setting."), suggestion)
        return say("there is no such setting. The settings here are: {settings}.", settings=join_items(known))

    @model_validator(mode="wrap")
    @classmethod
    def _explain_unknown_keys(cls, table: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(table)
        except ValidationError as error:
            faults: list[Any] = error.errors()
            for fault in faults:
                if fault["type"] == "extra_forbidden":
                    fault.update(type="value_error", ctx={"error": cls.explain_unknown(fault["loc"][-1])})
            raise ValidationError.from_exception_data(error.title, faults) from None


def _place_beside_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "") / path


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(say("there is no file {path}.", path=path))
    return path


_Item = TypeVar("_Item")
_Model = TypeVar("_Model", bound=BaseModel)

RelativePath = Annotated[Path, AfterValidator(_place_beside_file)]  # from the settings file's folder
ExistingFile = Annotated[RelativePath, AfterValidator(_require_file)]
Duration = Annotated[int, BeforeValidator(lambda text: parse_duration(text, say("a duration"))), Field(gt=0)]
OneOrMore = Annotated[list[_Item], BeforeValidator(lambda one: one if isinstance(one, list) else [one])]


def read_settings(model: type[_Model], path: Path, overrides: Mapping[str, object] | None = None) -> _Model:
    """The file's settings, with `overrides` in place of those of the same name."""
    return check_settings(model, {**read_toml(path), **(overrides or {})}, str(path), path.parent)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise ClearwellError(
            say(
                "Cannot open {path}: {reason}. Check the name and the folder.",
                path=path,
                reason=error.strerror,
            )
        ) from error
    except UnicodeDecodeError:
        raise ClearwellError(
            say("{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.", path=path)
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise ClearwellError(
            say(
                "{path} is not valid TOML: {reason}. "
                "Put text in quotation marks, and Windows paths in single quotes.",
                path=path,
                reason=error,
            )
        ) from None


def check_settings(
    model: type[_Model],
    table: object,
    source: str,
    folder: Path | None = None,
    labels: Mapping[str, str] | None = None,
) -> _Model:
    """`table` as a `model`, with its paths starting at `folder`. The error has a line for each mistake.

    It names a setting by its key, or by the label that a form gives it.
    """
    try:
        return model.model_validate(table, context=folder)
    except ValidationError as error:
        mistakes = [locate(source, mistake) for mistake in _describe_mistakes(error, labels or {})]
    # Raised out here, so that pydantic's error, which repeats values that may be secret, is not chained.
    raise ClearwellError(join_mistakes(mistakes))


def join_mistakes(mistakes: list[str]) -> str:
    lines = mistakes[:MAX_MISTAKES]
    if len(mistakes) > MAX_MISTAKES:
        lines.append(say_count("And {count} more.", "And {count} more.", len(mistakes) - MAX_MISTAKES))
    return join_with("\n", lines)


def explain_fault(fault: Mapping[str, Any]) -> str:
    """One of a `ValidationError`'s errors, as the end of a sentence."""
    details = fault.get("ctx", {})
    match fault["type"]:
        case "value_error":
            reason = str(details["error"])
            return reason if reason.endswith((".", "?")) else say("{reason}.", reason=reason)
        case "greater_than":
            return say("it must be over {bound}.", bound=details["gt"])
        case "greater_than_equal":
            return say("it must be at least {bound}.", bound=details["ge"])
        case "less_than":
            return say("it must be under {bound}.", bound=details["lt"])
        case "less_than_equal":
            return say("it must be at most {bound}.", bound=details["le"])
        case "literal_error" | "enum":
            return say(
                "it must be one of these: {choices}.", choices=details["expected"].replace(" or ", ", ")
            )
    return _REASONS.get(fault["type"]) or say("{reason}.", reason=fault["msg"].removesuffix("."))


def _describe_mistakes(error: ValidationError, labels: Mapping[str, str]) -> Iterator[str]:
    for fault in error.errors():
        keys = [labels.get(key, key) if isinstance(key, str) else key for key in fault["loc"]]
        yield locate(_describe_place(keys), explain_fault(fault))


def _describe_place(keys: Sequence[str | int]) -> str:
    """Such as "mqtt no. 2, host"."""
    items, words = [], []
    for key in keys:
        words.append(say("no. {number}", number=key + 1) if isinstance(key, int) else key)
        if isinstance(key, int):
            items.append(join_with(" ", words))
            words = []
    return join_items([*items, join_with(" ", words)])
