"""Find English that is not marked for translation."""

import ast
import builtins
import re
from collections.abc import Iterator

from jinja2 import Environment

_NOT_PROSE = re.compile(r"(?s)<(script|style|code|pre)\b.*?</\1>|<!doctype html>")
_TAG = re.compile(r"<[^<>]*>")
_SHOWN_ATTRIBUTE = re.compile(r'\b(?:alt|aria-label|data-confirm|data-label|placeholder|title)="([^"]*)"')
_WORD = re.compile(r"(?<![&\w])[A-Za-z][a-z]+\b")
_SAME_EVERYWHERE = {"Clearwell"}
_MARKS = {"_", "gettext", "ngettext", "pgettext", "npgettext"}
_PHRASE = re.compile(r"^[A-Z][a-z]+,? [a-z]|[a-z]+,? [a-z]+,? [a-z]+")  # not a name, nor a list of classes


def find_in_code(source: str) -> Iterator[tuple[int, str]]:
    """Each refusal that is raised with a plain string, with its line."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(ast.Name(name), arguments) if _is_refusal(name):
                yield from ((node.lineno, ast.unparse(each)) for each in arguments if _is_plain_string(each))


def find_in_template(source: str) -> Iterator[tuple[int, str]]:
    """Each piece, with its line."""
    tokens = list(Environment().lex(source))
    yield from _find_in_expressions(tokens)
    markup = _NOT_PROSE.sub(lambda match: "\n" * match[0].count("\n"), _keep_unmarked_markup(tokens))
    text = _TAG.sub(
        lambda tag: " ".join(["", *_SHOWN_ATTRIBUTE.findall(tag[0]), "\n" * tag[0].count("\n")]), markup
    )
    for number, line in enumerate(text.split("\n"), 1):
        if set(_WORD.findall(line)) - _SAME_EVERYWHERE:
            yield number, line.strip()


def _is_refusal(name: str) -> bool:
    """Python's own errors are for programmers."""
    return name.endswith(("Error", "Exception", "Warning")) and not hasattr(builtins, name)


def _is_plain_string(node: ast.expr) -> bool:
    match node:
        case ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            return True
        case ast.Constant(str(text)):
            return " " in text
    return False


def _keep_unmarked_markup(tokens: list[tuple[int, str, str]]) -> str:
    pieces, is_marked = [], False
    for _, kind, value in tokens:
        if kind == "name" and value in ("trans", "endtrans"):
            is_marked = value == "trans"
        pieces.append(value if kind == "data" and not is_marked else "\n" * value.count("\n"))
    return "".join(pieces)


def _find_in_expressions(tokens: list[tuple[int, str, str]]) -> Iterator[tuple[int, str]]:
    calls: list[str] = []  # what stood before each bracket that is open
    previous = ""
    for line, kind, value in tokens:
        if kind == "operator" and value == "(":
            calls.append(previous)
        elif kind == "operator" and value == ")":
            calls.pop()
        elif kind == "string" and not _MARKS.intersection(calls[-1:]) and _PHRASE.search(value[1:-1]):
            yield line, value
        previous = value
