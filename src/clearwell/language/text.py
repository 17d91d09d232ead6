"""English text that remembers how it was made, so that it can be made again in another language."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, Self

from markupsafe import escape

from clearwell.language.catalogue import ENGLISH, Language, reader
from clearwell.language.options import FIELDS

PARAMETER = re.compile(r"\{([A-Za-z_]\w*|--[a-z-]+)\}")


class Text(str):
    """As a string it is English, in the commands' words. `form` names the function that writes `parts`."""

    __slots__ = ("form", "parts")
    form: str
    parts: tuple[Any, ...]

    def __new__(cls, form: str, *parts: Any) -> Self:
        text = super().__new__(cls, _FORMS[form](ENGLISH, *parts))
        text.form, text.parts = form, parts
        return text

    def __str__(self) -> Self:
        """So that `str(error)` is the text that the error was raised with."""
        return self

    def __html__(self) -> str:
        """How a template writes it."""
        return escape(translate(self))

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.form, *self.parts)


def say(pattern: str, /, **values: object) -> Text:
    """A whole sentence or label. The pattern is its code, and must be a literal to reach the catalogues."""
    return Text("message", "", pattern, _spell_values(values))


def say_as(context: str, pattern: str, /, **values: object) -> Text:
    """For words that are translated differently elsewhere."""
    return Text("message", context, pattern, _spell_values(values))


def say_count(singular: str, plural: str, count: int, /, **values: object) -> Text:
    """The patterns may hold `{count}`."""
    return Text("count", singular, plural, int(count), _spell_values(values))


def as_number(digits: str) -> Text:
    """A number that is written the English way, as in 1,234.5."""
    return Text("number", digits)


def on_page(page: str, *, elsewhere: str) -> Text:
    """Advice that differs between the page and the commands."""
    return Text("page", page, elsewhere)


def name_option(option: str) -> str:
    """An option, or on the page its field. Any other name stays as it is."""
    if option not in FIELDS:
        return option
    return on_page(say("“{field}”", field=Text("message", "field", FIELDS[option], {})), elsewhere=option)


def join_with(separator: str, parts: Iterable[str]) -> str:
    """As `separator.join`, but empty parts are left out."""
    given = [part for part in parts if part]
    if len(given) < 2:
        return given[0] if given else ""
    return Text("joined", separator, *given)


def join_sentences(*sentences: str) -> str:
    return join_with(_BETWEEN_SENTENCES, sentences)


def join_clauses(clauses: Iterable[str]) -> str:
    """With semicolons."""
    return join_with(_BETWEEN_CLAUSES, clauses)


def join_items(items: Iterable[str]) -> str:
    """With commas."""
    return join_with(_BETWEEN_ITEMS, items)


def translate(text: str, language: Language | None = None) -> str:
    """A plain string, by default in the reader's language. People's own words stay as they are."""
    if not isinstance(text, Text):
        return text
    language = language or reader()
    if language is ENGLISH:
        return str.__str__(text)
    return _FORMS[text.form](language, *text.parts)


def _spell_values(values: Mapping[str, object]) -> dict[str, str]:
    return {name: as_number(f"{v:g}") if isinstance(v, float) else str(v) for name, v in values.items()}


def _write_message(language: Language, context: str, pattern: str, values: Mapping[str, str]) -> str:
    catalogue = language.translations
    translated = catalogue.pgettext(context, pattern) if context else catalogue.gettext(pattern)
    return _fill(language, translated, values)


def _write_count(language: Language, one: str, many: str, count: int, values: Mapping[str, str]) -> str:
    translated = language.translations.ngettext(one, many, count)
    return _fill(language, translated, {"count": _write_number(language, f"{count:,}"), **values})


def _write_number(language: Language, digits: str) -> str:
    return digits.translate(language.marks)


def _write_for_page(language: Language, page: str, elsewhere: str) -> str:
    return translate(page if language.is_on_page else elsewhere, language)


def _write_joined(language: Language, separator: str, *parts: str) -> str:
    return translate(separator, language).join([translate(part, language) for part in parts])


def _fill(language: Language, pattern: str, values: Mapping[str, str]) -> str:
    """Not by `str.format`, which would let the pattern in a model file reach into Python's objects."""
    pieces = list(_split_pattern(pattern))
    for place in range(1, len(pieces), 2):
        name = pieces[place]
        pieces[place] = translate(name_option(name) if name.startswith("--") else values[name], language)
    return "".join(pieces)


@lru_cache(maxsize=8192)
def _split_pattern(pattern: str) -> tuple[str, ...]:
    """Words and parameters' names in turn."""
    return tuple(PARAMETER.split(pattern))


_FORMS: dict[str, Callable[..., str]] = {  # model files and the live database store these names
    "message": _write_message,
    "count": _write_count,
    "number": _write_number,
    "page": _write_for_page,
    "joined": _write_joined,
}

# A catalogue cannot hold an empty translation, which is what Chinese puts between sentences.
_BETWEEN_SENTENCES = say_as("between sentences", "{before} {after}", before="", after="")
_BETWEEN_CLAUSES = say_as("between clauses", "{before}; {after}", before="", after="")
_BETWEEN_ITEMS = say_as("between the items of a list", "{before}, {after}", before="", after="")
