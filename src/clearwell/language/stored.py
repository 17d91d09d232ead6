"""Text as model files and the live database keep it: a code with its parameters.

A message's code is its English pattern, so any later release can show it, even one that has reworded it.
What a person typed, and what an earlier release stored, is a plain string and stays one.
"""

import json
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from clearwell.language.text import Text


def encode_text(text: Any) -> Any:
    """For JSON: a list of the form and its parts, or else a plain string."""
    if isinstance(text, Text):
        return [text.form, *map(encode_text, text.parts)]
    if isinstance(text, dict):
        return {name: encode_text(value) for name, value in text.items()}
    return text


def decode_text(encoded: Any) -> str:
    try:
        text = _decode_part(encoded)
    except (LookupError, TypeError, AttributeError) as error:
        raise ValueError("this is no stored text") from error
    if not isinstance(text, str):
        raise ValueError("this is no stored text")
    return text


def pack_text(text: str) -> str | bytes:
    """For a column of the database, in which a code is a BLOB of JSON and plain words are TEXT."""
    return json.dumps(encode_text(text), separators=(",", ":")).encode() if isinstance(text, Text) else text


def unpack_text(stored: str | bytes) -> str:
    return decode_text(json.loads(stored)) if isinstance(stored, bytes) else stored


def _decode_part(part: Any) -> Any:
    if isinstance(part, list):
        return Text(*map(_decode_part, part))
    if isinstance(part, dict):
        return {name: _decode_part(value) for name, value in part.items()}
    return part


# A field of a Pydantic model. One of type `str` would keep only the English.
StoredText = Annotated[str, PlainValidator(decode_text), PlainSerializer(encode_text, when_used="json")]
