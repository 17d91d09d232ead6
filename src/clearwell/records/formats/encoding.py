"""A text file's bytes to UTF-8."""

import codecs
import re

import chardet

from clearwell.language import say
from clearwell.records.context import MAX_BYTES, Context

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_LEGACY = ("cp1252", "gb18030")
DOS_END = b"\x1a"
# A logger that loses power leaves zeros. They are taken in pairs, which keeps UTF-16 aligned.
_LOGGER_GAP = re.compile(rb"\0\0\0\0(?:\0\0)*")
# GB18030 has digits inside its rarer letters.
_WORD = re.compile(rb"(?:[\x81-\xfe]\d[\x81-\xfe]\d|[@-\xff])+")
_SMALL = 1 << 19  # bytes
_BLOCK = 1 << 16


def to_utf8(data: bytes, context: Context) -> bytes:
    """A text file's bytes as UTF-8."""
    encoding = context.encoding or _detect_encoding(data, context)
    try:
        encoding = codecs.lookup(encoding).name
        if encoding != "utf-8" or len(data) <= _SMALL:  # polars checks a large file as it reads
            data = data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError) as error:
        raise context.error(
            say(
                'it cannot be read as "{encoding}" text. Name its encoding with {--encoding}, such as utf-8, '
                "utf-16, gb18030 or cp1252.",
                encoding=encoding,
            )
        ) from error
    if b"\0" in data[:_SMALL]:
        data = re.sub(rb"\0+", "\ufffd".encode(), data.rstrip(b"\0"))  # the row at a gap is unreadable
    if encoding not in ("utf-8", "utf-8-sig"):
        context.note(say("read as {encoding} text.", encoding=encoding))
        context.learned["encoding"] = encoding
    return data


def _detect_encoding(data: bytes, context: Context) -> str:
    remembered = context.conventions.encoding
    legacy = _LEGACY if remembered is None or remembered in _UNICODE else (remembered,)
    encoding = chardet.detect(
        _choose_evidence(data).removesuffix(DOS_END),
        max_bytes=MAX_BYTES,
        include_encodings=("ascii", *_UNICODE, *legacy),
        no_match_encoding=legacy[0],
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise context.error(say("it is not text, a workbook or Parquet. Save it as CSV or xlsx."))
    return "utf-8" if encoding == "ascii" else encoding


def _choose_evidence(data: bytes) -> bytes:
    """The different words that go beyond ASCII, wherever they are. Only they can show an encoding."""
    if b"\0" in data[:_BLOCK]:  # UTF-16, whose lines cannot be cut at single bytes
        return _LOGGER_GAP.sub(b"", data)
    evidence = b""
    start = len(data) if data.isascii() else 0
    while start < len(data) and len(evidence) < _SMALL:
        stop = data.find(b"\n", start + _BLOCK) + 1 or len(data)
        if not (block := data[start:stop]).isascii():
            evidence += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
        start = stop
    words = dict.fromkeys(word for word in _WORD.findall(evidence) if not word.isascii())
    return b" ".join(words) or data[:_BLOCK]
