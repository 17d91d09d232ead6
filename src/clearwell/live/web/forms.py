"""What people type into forms."""

import math

from fastapi import UploadFile

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.records import Flag, Loaded, parse_value

DATE_ORDERS = {"day": True, "month": False}  # as `day_first`


def load_uploads(files: list[UploadFile]) -> list[Loaded]:
    return [Loaded(file.filename or say("The file"), file.file.read()) for file in files]


def parse_number(text: str, field: str) -> float | None:
    """None for an empty field. A unit is refused, since it would be dropped and may be another."""
    if not (text := text.strip()):
        return None
    try:
        number, flag = parse_value(text)
    except ClearwellError:
        number, flag = math.nan, Flag.MEASURED
    if flag != Flag.MEASURED or not math.isfinite(number) or text[-1].isalpha():
        raise ClearwellError(
            say(
                '{field}: "{text}" is not a plain number. Write one such as 30 or 0.5.',
                field=field,
                text=text[:40],
            )
        )
    return number
