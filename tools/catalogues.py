"""Bring the translators' files up to date with the source, and list what is left to translate.

python -m tools.catalogues        update each language
python -m tools.catalogues de     start a new one, too
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, Message, pofile
from babel.messages.extract import extract_from_file

from clearwell.language.catalogue import CATALOGUES
from clearwell.language.options import FIELDS
from clearwell.language.text import PARAMETER

SOURCE = CATALOGUES.parents[1]

_TEMPLATE_OPTIONS = {"trimmed": "true", "newstyle_gettext": "true", "silent": "false"}
# What a translation must keep: a parameter of either style, a per cent sign in a template, and markup.
_TEMPLATE_PARAMETER = re.compile(r"%\(\w+\)s|%%|%")
_MARKUP = re.compile(r"</?[a-z][^>]*>")
_COUNTS = {"{count}", "%(count)s", "%(num)s"}


def extract_messages() -> Catalog:
    catalogue = Catalog()
    for path in sorted([*SOURCE.rglob("*.py"), *SOURCE.rglob("*.html")]):
        place = [(path.relative_to(SOURCE).as_posix(), 0)]
        for context, message in _read_code(path) if path.suffix == ".py" else _read_template(path):
            catalogue.add(message, locations=place, context=context)
    for label in FIELDS.values():
        catalogue.add(label, locations=[("language/options.py", 0)], context="field")
    return catalogue


def read_catalogue(code: str) -> Catalog:
    with (CATALOGUES / f"{code}.po").open("rb") as file:
        return pofile.read_po(file)


def write_catalogue(catalogue: Catalog) -> None:
    for message in catalogue:
        message.flags &= {"fuzzy"}  # Babel takes "90% of" for a format. `find_faults` knows better.
    with (CATALOGUES / f"{catalogue.locale}.po").open("wb") as file:
        pofile.write_po(file, catalogue, width=0, include_lineno=False, ignore_obsolete=True)


def find_faults(catalogue: Catalog, source: Catalog) -> Iterator[str]:
    """Each message that is untranslated, stale or has the wrong parameters."""
    for message in filter(_is_message, source):
        found = catalogue.get(message.id, message.context)
        if found is None or found.id != message.id or found.fuzzy or not all(_list_forms(found.string)):
            yield f"untranslated: {message.id!r}"
        elif not keeps_parameters(message, _list_forms(found.string)):
            yield f"wrong parameters or markup: {message.id!r}"
    for message in filter(_is_message, catalogue):
        if source.get(message.id, message.context) is None:
            yield f"stale: {message.id!r}"


def keeps_parameters(message: Message, translations: tuple[str, ...]) -> bool:
    """A language with a form for one thing may leave the count out of it."""
    is_in_template = any(name.endswith(".html") for name, _ in message.locations)
    wanted = _find_parameters(_list_forms(message.id)[-1], is_in_template)
    *others, last = (_find_parameters(each, is_in_template) for each in translations)
    return last == wanted and all(wanted - _COUNTS <= each <= wanted for each in others)


def _find_parameters(text: str, is_in_template: bool) -> set[str]:
    if is_in_template:
        return {*_TEMPLATE_PARAMETER.findall(text), *_MARKUP.findall(text)} - {"%%"}
    return {match[0] for match in PARAMETER.finditer(text)}


def _list_forms(text: str | tuple[str, ...] | list[str] | None) -> tuple[str, ...]:
    return tuple(text) if isinstance(text, tuple | list) else (text or "",)


def _is_message(message: Message) -> bool:
    return bool(message.id)  # the header has none


def _read_code(path: Path) -> Iterator[tuple[str | None, str | tuple[str, ...]]]:
    code = path.read_text("utf-8")
    if "clearwell.language" not in code:
        return
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Call(ast.Name("say"), [ast.Constant(str(pattern))]):
                yield None, pattern
            case ast.Call(ast.Name("say_as"), [ast.Constant(str(context)), ast.Constant(str(pattern))]):
                yield context, pattern
            case ast.Call(ast.Name("say_count"), [ast.Constant(str(one)), ast.Constant(str(many)), _]):
                yield None, (one, many)
            case ast.Call(ast.Name("say" | "say_as" | "say_count")):
                raise ValueError(f"{path}, line {node.lineno}: a message's pattern must be a literal")


def _read_template(path: Path) -> Iterator[tuple[str | None, str | tuple[str, ...]]]:
    for _, message, _, context in extract_from_file("jinja2", path, options=_TEMPLATE_OPTIONS):
        yield context, message


def main(new_codes: list[str]) -> None:
    source = extract_messages()
    catalogues = [read_catalogue(path.stem) for path in CATALOGUES.glob("*.po")]
    known = {str(catalogue.locale) for catalogue in catalogues}
    catalogues += [Catalog(code, project="Clearwell", fuzzy=False) for code in set(new_codes) - known]
    for catalogue in catalogues:
        catalogue.update(source, update_creation_date=False)
        write_catalogue(catalogue)
        for fault in find_faults(catalogue, source):
            print(f"{catalogue.locale}.po: {fault}")


if __name__ == "__main__":
    main(sys.argv[1:])
