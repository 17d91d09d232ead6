"""A document with arrays in it, as a zip of one JSON text and NumPy's files. It holds nothing that runs."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from typing import Any

import numpy as np

from clearwell.language import Text, say
from clearwell.language.stored import decode_text, encode_text

MAX_BYTES = 2**31  # packed or unpacked

Document = dict[str, Any]

_TEXT = "sensor.json"
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    RuntimeError,
    OSError,
    MemoryError,
)


def write_archive(document: Document) -> bytes:
    """The same document always gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in _make_entries(document).items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_archive(content: bytes) -> Any:
    """Raises `ValueError` for any damage."""
    if not content.startswith(b"PK"):
        raise ValueError(say("it is not a zip file"))
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise ValueError(say("it unpacks to over 2 GB"))
            return _decode(json.loads(archive.read(_TEXT)), archive)
    except _FAULTS as error:
        raise ValueError(say("it cannot be unpacked")) from error


def checksum(document: Document) -> str:
    digest = hashlib.sha256()
    for content in _make_entries(document).values():
        digest.update(content)
    return digest.hexdigest()


def _make_entries(document: Document) -> dict[str, bytes]:
    arrays: dict[str, bytes] = {}
    text = json.dumps(_encode(document, arrays), allow_nan=False)
    return {_TEXT: text.encode(), **arrays}


def _encode(value: Any, arrays: dict[str, bytes]) -> object:
    """JSON's own values stand as they are. Anything else is an object with one key, which says what it is."""
    match value:
        case Text():
            return {"worded": encode_text(value)}
        case np.generic():
            return _encode(value.item(), arrays)
        case float() if not math.isfinite(value):
            return {"float": str(value)}
        case np.ndarray():
            number, stream = len(arrays), io.BytesIO()
            np.save(stream, value.copy(order="C"), allow_pickle=False)
            arrays[_array_name(number)] = stream.getvalue()
            return {"array": number}
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case list():
            return [_encode(item, arrays) for item in value]
        case dict():
            return {key: _encode(item, arrays) for key, item in value.items()}
    return value


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case {"float": text, **others} if not others:
            return float(text)
        case {"worded": text, **others} if not others:
            return decode_text(text)
        case {"array": number, **others} if not others:
            return np.load(io.BytesIO(archive.read(_array_name(number))), allow_pickle=False)
        case {"tuple": items, **others} if not others:
            return tuple(_decode(items, archive))
        case list():
            return [_decode(item, archive) for item in value]
        case dict():
            return {key: _decode(item, archive) for key, item in value.items()}
    return value


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"
