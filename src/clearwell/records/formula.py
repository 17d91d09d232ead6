"""A formula, from its text to a tree of arithmetic. Nothing in the text is ever run."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.messages import format_whole, list_words, locate, suggest
from clearwell.records.column_names import split_unit
from clearwell.timeutils import LONGEST_DURATION, parse_duration

MAX_LENGTH = 1000  # characters
MAX_DEPTH = 50  # of brackets within brackets, and of operations on the results of others

_OF_ONE = ("abs", "log", "ln")
_OF_SEVERAL = ("min", "max")
_LOOKING_BACK = ("mean", "before")
_FUNCTIONS = (*_OF_ONE, *_OF_SEVERAL, *_LOOKING_BACK)

_TOKEN = re.compile(
    r"""(?P<column>[\[［](?:[^\[\]［］]|\[[^\[\]]*\])*[\]］]|【[^【】]*】)
    |(?P<comma_number>\d+,\d+)
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\s*[(（](?P<unit>[^()（）\[\]]*)[)）])?
    |(?P<quoted>["'“”‘’][^"'“”‘’]*["'“”‘’])
    |(?P<word>[^\W\d]\w*)
    |(?P<sign>\*\*|\S)""",
    re.VERBOSE,
)
_EQUALS = re.compile("[=＝]")
_SPELLINGS = {"**": "^", "×": "*", "·": "*", "÷": "/", "−": "-", "–": "-"}
_RATE = re.compile(r"[(\[]\s*(?:1?\s*/\s*(d|h|min)|(d|h|min)\^?[-−]1)\s*[)\]]$")  # as in "F/M (1/d)"
_EXAMPLE = say('"Load (kg/d) = [Flow] * [TN in]"')
_SHOWN = 20  # characters from the place of a mistake


@dataclass(frozen=True)
class Constant:
    place: int  # in the formula's text
    value: float
    unit: str = ""


@dataclass(frozen=True)
class Part:
    place: int
    name: str


@dataclass(frozen=True)
class Operation:
    place: int
    sign: str  # one of + - * / ^, or a function's name
    operands: tuple["Node", ...]


@dataclass(frozen=True)
class LookBack:
    place: int
    function: str  # "mean" or "before"
    operand: "Node"
    length: int


Node = Constant | Part | Operation | LookBack


@dataclass(frozen=True)
class Formula:
    """A calculated column's definition, such as "Load (kg/d) = [Flow] * [TN in]"."""

    text: str
    name: str = field(compare=False, repr=False)  # with its unit
    tree: Node = field(compare=False, repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        text = " ".join(text.split())
        if len(text) > MAX_LENGTH:
            raise ClearwellError(
                say(
                    'The formula "{start}..." has {count} characters, and the limit is {most}. '
                    "Split it into several formulas.",
                    start=text[:40],
                    count=format_whole(len(text)),
                    most=format_whole(MAX_LENGTH),
                )
            )
        name, *rest = _EQUALS.split(text, maxsplit=1)
        if not (rest and name.strip("[] ")):
            raise ClearwellError(
                say(
                    'The formula "{formula}" needs a name and "=" before it, as in {example}.',
                    formula=text,
                    example=_EXAMPLE,
                )
            )
        tree = _Parser(text, len(name) + 1).read_whole()
        formula = cls(text, re.sub(r"^\[(.*)\]$", r"\1", name.strip()).strip(), tree)
        if not formula.parts:
            raise formula.error(
                len(name) + 1, say("It names no column. Write one as in {example}.", example=_EXAMPLE)
            )
        if formula.looks_back > LONGEST_DURATION:
            raise formula.error(tree.place, say("It looks back more than ten years in all."))
        return formula

    @property
    def unit(self) -> str:
        """The one that its name asks for, or ""."""
        rate = _RATE.search(self.name)
        return f"1/{rate[1] or rate[2]}" if rate else split_unit(self.name)[1]

    @property
    def arithmetic(self) -> str:
        """The text after the name."""
        return _EQUALS.split(self.text, maxsplit=1)[1].strip()

    @property
    def parts(self) -> tuple[str, ...]:
        """The columns that it names, each once."""
        return tuple(dict.fromkeys(use.part.name for use in _list_uses(self.tree)))

    @property
    def looks_back(self) -> int:
        """How far `mean` and `before` reach into the past."""
        return max(map(self.reach, self.parts))

    def lag(self, part: str) -> int:
        """How much older than a value the newest reading of `part` in it is."""
        return min(use.nearest for use in _list_uses(self.tree) if use.part.name == part)

    def reach(self, part: str) -> int:
        """How much older than a value the oldest reading of `part` in it may be."""
        return max(use.furthest for use in _list_uses(self.tree) if use.part.name == part)

    def place(self, part: str) -> int:
        return next(use.part.place for use in _list_uses(self.tree) if use.part.name == part)

    def rename(self, names: dict[str, str]) -> Self:
        """The same formula, with each part that is a key of `names` under its new name."""

        def rewrite(token: re.Match[str]) -> str:
            old = (token["column"] or "")[1:-1].strip()
            return f"[{names[old]}]" if old in names else token[0]

        return self.parse(f"{self.name} = {_TOKEN.sub(rewrite, self.arithmetic)}")

    def error(self, place: int, message: str) -> ClearwellError:
        return _locate(self.text, place, message)

    def __str__(self) -> str:
        return self.text


class _PartUse(NamedTuple):
    """A part, and how far back its readings are taken."""

    part: Part
    nearest: int = 0
    furthest: int = 0


def _list_uses(node: Node) -> Iterator[_PartUse]:
    match node:
        case Part():
            yield _PartUse(node)
        case Operation():
            for operand in node.operands:
                yield from _list_uses(operand)
        case LookBack():
            shift = node.length if node.function == "before" else 0
            for part, nearest, furthest in _list_uses(node.operand):
                yield _PartUse(part, nearest + shift, furthest + node.length)


def has_parts(node: Node) -> bool:
    return any(_list_uses(node))


def _measure_depth(node: Node) -> int:
    if isinstance(node, Operation):
        return 1 + max(map(_measure_depth, node.operands))
    return 1 + _measure_depth(node.operand) if isinstance(node, LookBack) else 0


def _locate(text: str, place: int, message: str) -> ClearwellError:
    if rest := text[place:].strip():
        where = say(
            'The formula "{formula}", at character {number}, "{rest}"',
            formula=text,
            number=place + 1,
            rest=rest[:_SHOWN],
        )
    else:
        where = say('The formula "{formula}", at its end', formula=text)
    return ClearwellError(locate(where, message))


class _Token(NamedTuple):
    kind: str
    text: str
    place: int
    unit: str | None = None


def _split_tokens(text: str, start: int) -> Iterator[_Token]:
    for match in _TOKEN.finditer(text, start):
        kind = next(name for name, found in match.groupdict().items() if found)
        spelled = unicodedata.normalize("NFKC", match[kind]) if kind == "sign" else match[kind]
        yield _Token(kind, _SPELLINGS.get(spelled, spelled), match.start(), match["unit"])
    yield _Token("end", "", len(text))


class _Parser:
    """Recursive descent: a sum of products of signed powers of operands."""

    def __init__(self, text: str, start: int) -> None:
        self.text = text
        self.tokens = list(_split_tokens(text, start))[::-1]  # the next one last
        self.depth = 0

    def read_whole(self) -> Node:
        tree = self._read_sum()
        token = self.tokens[-1]
        if token.text == ")":
            raise self._error(token, say("This bracket closes none."))
        if token.kind != "end":
            raise self._error(token, say("One of + - * / ^ is needed here."))
        return tree

    def _read_sum(self) -> Node:
        node = self._read_product()
        while sign := self._take("+", "-"):
            node = self._join(sign, node, self._read_product())
        return node

    def _read_product(self) -> Node:
        node = self._read_power()
        while sign := self._take("*", "/"):
            node = self._join(sign, node, self._read_power())
        return node

    def _read_power(self) -> Node:
        """As in mathematics, -2^2 is -4. Every recursion passes through here."""
        self._check_depth(self.tokens[-1], self.depth)
        self.depth += 1
        if sign := self._take("+", "-"):
            factor = Constant(sign.place, -1.0 if sign.text == "-" else 1.0)
            node = self._join(sign._replace(text="*"), factor, self._read_power())
        else:
            node = self._read_operand()
            if sign := self._take("^"):
                node = self._join(sign, node, self._read_power())
        self.depth -= 1
        return node

    def _read_operand(self) -> Node:
        token = self.tokens.pop()
        match token.kind, token.text:
            case "column", text if text[1:-1].strip():
                return Part(token.place, text[1:-1].strip())
            case "number", text if math.isfinite(float(text)):
                if token.unit is not None and not re.search(r"[^\W\deE]|%", token.unit):
                    raise self._error(
                        token, say("One of + - * / ^ is needed between the number and the bracket.")
                    )
                return Constant(token.place, float(text), (token.unit or "").strip())
            case "number", _:
                raise self._error(token, say("This number is too large."))
            case "comma_number", _:
                raise self._error(
                    token, say("Write numbers as 0.5 and 1000, and put a space after a comma between two.")
                )
            case "word", _:
                return self._read_call(token)
            case "sign", "(":
                node = self._read_sum()
                self._close(token)
                return node
            case "sign", "[":
                raise self._error(token, say("This square bracket is never closed."))
        raise self._error(token, say("A number, a [column] or a bracket is needed here."))

    def _read_call(self, word: _Token) -> Node:
        name, bracket = word.text.lower(), self._take("(")
        if not bracket and name not in _FUNCTIONS:
            raise self._error(
                word, say("A column's name stands in square brackets, as in [{name}].", name=word.text)
            )
        if not bracket or name not in _FUNCTIONS:
            hint = suggest(name, _FUNCTIONS) if bracket else ""
            known = say(
                "The functions are {functions}.", functions=list_words([f"{each}()" for each in _FUNCTIONS])
            )
            raise self._error(word, join_sentences(known, hint))
        node = self._read_sum()
        if name in _LOOKING_BACK:
            node = self._read_look_back(word, node)
        elif name in _OF_ONE:
            node = self._join(word, node)
        elif self.tokens[-1].text != ",":
            raise self._error(
                word, say("{function} takes two or more values, as in {function}([A], [B]).", function=name)
            )
        while name in _OF_SEVERAL and self._take(","):
            node = self._join(word, node, self._read_sum())
        if self.tokens[-1].text == ",":
            raise self._error(self.tokens[-1], say("{function} takes no more values.", function=name))
        self._close(bracket)
        return node

    def _read_look_back(self, word: _Token, operand: Node) -> Node:
        """Shells remove quotation marks, so the time may stand without them."""
        name = word.text.lower()
        mistake = say(
            '{function} takes a column and a time of up to ten years, as in {function}([Flow], "7d").',
            function=name,
        )
        if not (self._take(",") and has_parts(operand)):
            raise self._error(word, mistake)
        first = self.tokens[-1]
        while self.tokens[-1].kind in ("quoted", "number", "word"):
            self.tokens.pop()
        try:
            length = parse_duration(self.text[first.place : self.tokens[-1].place].strip("\"'“”‘’ "), name)
        except ClearwellError:
            length = 0
        if not length:
            raise self._error(first, mistake)
        node = LookBack(word.place, name, operand, length)
        self._check_depth(word, _measure_depth(node))
        return node

    def _take(self, *signs: str) -> _Token | None:
        return self.tokens.pop() if self.tokens[-1].text in signs else None

    def _close(self, opening: _Token) -> None:
        if self.tokens[-1].kind == "end":
            raise self._error(opening, say("This bracket is never closed."))
        if not self._take(")"):
            raise self._error(self.tokens[-1], say("One of + - * / ^, or a closing bracket, is needed here."))

    def _join(self, sign: _Token, *operands: Node) -> Node:
        node = Operation(sign.place, sign.text.lower(), operands)
        self._check_depth(sign, _measure_depth(node))
        return node

    def _check_depth(self, token: _Token, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(
                token,
                say(
                    "It is more than {most} operations or brackets deep. Split it into several.",
                    most=MAX_DEPTH,
                ),
            )

    def _error(self, token: _Token, message: str) -> ClearwellError:
        return _locate(self.text, token.place, message)
