"""The languages that Clearwell speaks, and the one that is being read."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache
from gettext import GNUTranslations, NullTranslations
from io import BytesIO
from pathlib import Path

from clearwell.errors import ClearwellError

CATALOGUES = Path(__file__).with_name("catalogues")


@dataclass(frozen=True, eq=False)
class Language:
    code: str
    translations: NullTranslations = field(default_factory=NullTranslations, repr=False)
    marks: dict[int, str] = field(default_factory=dict, repr=False)  # what stands for , and . in a number
    is_on_page: bool = False  # where a message names a form's fields, and not a command's options


ENGLISH = Language("en")

_reader = ContextVar("reader", default=ENGLISH)


def reader() -> Language:
    """The language of whoever reads what is being written: English, outside of `speaking`."""
    return _reader.get()


@contextmanager
def speaking(language: Language | str, *, on_page: bool = False) -> Iterator[None]:
    if isinstance(language, str):
        language = require_language(language)
    token = _reader.set(replace(language, is_on_page=True) if on_page else language)
    try:
        yield
    finally:
        _reader.reset(token)


@cache
def list_languages() -> tuple[str, ...]:
    return (ENGLISH.code, *sorted(path.stem for path in CATALOGUES.glob("*.po")))


def find_language(tag: str) -> Language | None:
    """By its code, with or without a region: "zh" or "zh-CN"."""
    code = tag.strip().lower().replace("_", "-").partition("-")[0]
    if code not in list_languages():
        return None
    return ENGLISH if code == ENGLISH.code else _load_language(code)


def require_language(tag: str) -> Language:
    if language := find_language(tag):
        return language
    raise ClearwellError(f'Clearwell does not speak "{tag}". Choose one of: {", ".join(list_languages())}.')


@cache
def name_language(code: str) -> str:
    """As its own speakers write it."""
    from babel import Locale

    return Locale.parse(code).get_display_name() or code


@cache
def _load_language(code: str) -> Language:
    """From the translators' own file, so that a correction needs no compiling."""
    from babel import numbers
    from babel.messages import mofile, pofile

    compiled = BytesIO()
    with (CATALOGUES / f"{code}.po").open("rb") as file:
        mofile.write_mo(compiled, pofile.read_po(file))
    compiled.seek(0)
    marks = {ord(","): numbers.get_group_symbol(code), ord("."): numbers.get_decimal_symbol(code)}
    return Language(code, GNUTranslations(compiled), marks)
