"""A formula's units: checked, and turned into plain factors in its arithmetic."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from clearwell.language import say
from clearwell.records.formula import Constant, Formula, LookBack, Node, Operation, Part
from clearwell.records.units import Conversion, find_conversion, find_pure_factor

# Each unit with its power. A pure number has none, and None is the unit of a column that states none.
Powers = dict[str, float] | None

# Numbers that people multiply or divide by, to convert units by hand.
_HAND_FACTORS = (3.6, 24, 60, 86.4, 1000, 1440, 3600, 86_400, 1e6)
_HAND_MULTIPLIERS = (8.34, 0.024)  # to lb/d from MGD, and to kg/d from m3/h
_PERCENT = 100
_ROUNDED = 0.005  # relative: 8.34 stands for 8.3454
_MAX_HAND_FACTORS = 3  # that make up one conversion


class _Term(NamedTuple):
    written: Node
    converted: Node
    powers: Powers


def convert_units(formula: Formula, units: Mapping[str, str]) -> Node:
    """The formula's tree with every conversion written out, for parts in these `units`."""
    converter = _Converter(formula, units)
    term = converter.read(formula.tree)
    if not formula.unit or term.powers is None:
        return converter.cancel(term).converted
    if result := converter.convert(term, _make_powers(formula.unit)):
        return result.converted
    raise formula.error(
        max(formula.name.rfind(formula.unit), 0),
        say(
            "Its parts give {found}, which cannot be converted to {unit}. "
            "Correct that unit or leave it out, or give a number its unit, as in 5000 (m3).",
            found=_describe(term.powers),
            unit=formula.unit,
        ),
    )


class _Converter:
    def __init__(self, formula: Formula, units: Mapping[str, str]) -> None:
        self.formula, self.units = formula, units

    def read(self, node: Node) -> _Term:
        match node:
            case Constant():
                return _Term(node, node, _make_powers(node.unit))
            case Part():
                return _Term(node, node, _make_powers(self.units[node.name]) or None)
            case LookBack():
                term = self.read(node.operand)
                return _Term(node, replace(node, operand=term.converted), term.powers)
        terms = [self.read(operand) for operand in node.operands]
        if node.sign in ("*", "/"):
            powers = _multiply(terms[0].powers, terms[1].powers, -1 if node.sign == "/" else 1)
        elif node.sign == "abs":
            powers = terms[0].powers
        elif node.sign in ("log", "ln", "^"):
            terms = [self.cancel(term) for term in terms]
            powers = _raise(terms[0].powers, node.operands[1]) if node.sign == "^" else None
        else:
            terms, powers = self._match(node, *terms)
        return _Term(node, replace(node, operands=tuple(term.converted for term in terms)), powers)

    def convert(self, term: _Term, target: dict[str, float]) -> _Term | None:
        """None if it cannot be. A term that its own numbers already convert stays as it is."""
        source = term.powers or {}
        conversion = _find_conversion(term.written, source, target)
        if conversion is None:
            return None
        factors = list(_list_factors(term.written))
        if conversion == Conversion() or _give_factor(factors, conversion.factor):
            return term._replace(powers=target)
        for number in factors:
            if _is_hand_factor(number.value, of_percent="%" in source | target):
                raise self.formula.error(
                    number.place,
                    say(
                        "This number looks like a change of units, but {old} is converted to {new} for you. "
                        "Leave the number out, or convert all the way.",
                        old=_describe(source),
                        new=_describe(target),
                    ),
                )
        return _Term(term.written, _apply(term.converted, conversion), target)

    def cancel(self, term: _Term) -> _Term:
        """A ratio such as g/L over mg/L as a pure number. Anything else stays as it is."""
        return (term.powers and len(term.powers) > 1 and self.convert(term, {})) or term

    def _match(self, node: Operation, left: _Term, right: _Term) -> tuple[list[_Term], Powers]:
        """The two sides of a sum or a comparison in one unit, and that unit."""
        if not (left.powers and right.powers):  # a bare number or column has the unit of the other side
            left, right = self.cancel(left), self.cancel(right)
            unknown = left.powers is None or right.powers is None
            return [left, right], left.powers or right.powers or (None if unknown else {})
        back = _find_conversion(left.written, left.powers, right.powers)
        if back and back.factor != 1 and _give_factor(list(_list_factors(left.written)), back.factor):
            return [left, right], right.powers
        if converted := self.convert(right, left.powers):
            return [left, converted], left.powers
        raise self.formula.error(
            node.place,
            say(
                "One side is in {left} and the other in {right}, and neither can be converted to the other.",
                left=_describe(left.powers),
                right=_describe(right.powers),
            ),
        )


def _make_powers(unit: str) -> dict[str, float]:
    if unit.startswith("1/"):
        return {unit[2:]: -1}
    return {unit: 1} if unit else {}


def _multiply(first: Powers, second: Powers, sign: int) -> Powers:
    if first is None or second is None:
        return None
    powers = {unit: first.get(unit, 0) + sign * second.get(unit, 0) for unit in first | second}
    return {unit: power for unit, power in powers.items() if power}


def _raise(base: Powers, exponent: Node) -> Powers:
    if base and isinstance(exponent, Constant):
        return {unit: power * exponent.value for unit, power in base.items()}
    return None if base else base


def _find_conversion(node: Node, source: dict[str, float], target: dict[str, float]) -> Conversion | None:
    if list(source.values()) == list(target.values()) == [1]:
        conversion = find_conversion(*source, *target)
        # Only a temperature itself takes the offset of another scale: a difference of two does not.
        return None if conversion and conversion.offset and not _is_reading(node) else conversion
    factor = find_pure_factor(_multiply(source, target, -1) or {})
    return None if factor is None else Conversion(factor)


def _is_reading(node: Node) -> bool:
    return _is_reading(node.operand) if isinstance(node, LookBack) else not isinstance(node, Operation)


def _apply(node: Node, conversion: Conversion) -> Node:
    if conversion.factor != 1:
        node = Operation(node.place, "*", (node, Constant(node.place, conversion.factor)))
    if conversion.offset:
        node = Operation(node.place, "+", (node, Constant(node.place, conversion.offset)))
    return node


def _list_factors(node: Node, power: int = 1) -> Iterator[Constant]:
    """The bare numbers that multiply the result, or the first of its terms. A divisor is inverted."""
    match node:
        case Constant(unit="") if node.value:
            yield replace(node, value=node.value**power)
        case Operation(sign="*" | "/", operands=(left, right)):
            yield from _list_factors(left, power)
            yield from _list_factors(right, -power if node.sign == "/" else power)
        case Operation(sign="+" | "-" | "min" | "max" | "abs"):
            terms = [operand for operand in node.operands if not isinstance(operand, Constant)]
            yield from _list_factors(terms[0], power) if terms else ()
        case LookBack():
            yield from _list_factors(node.operand, power)


def _give_factor(numbers: list[Constant], factor: float) -> bool:
    """Whether the formula's own numbers already make the conversion, as the 100 of a percentage does."""
    return any(
        _is_near(math.prod(number.value for number in some), factor)
        for count in range(1, _MAX_HAND_FACTORS + 1)
        for some in combinations(numbers, count)
    )


def _is_hand_factor(number: float, *, of_percent: bool) -> bool:
    factors = (*_HAND_FACTORS, _PERCENT) if of_percent else _HAND_FACTORS
    return any(_is_near(number, known) for known in (*_HAND_MULTIPLIERS, *factors, *(1 / f for f in factors)))


def _is_near(number: float, factor: float) -> bool:
    return math.isclose(number, factor, rel_tol=_ROUNDED)


def _describe(powers: dict[str, float]) -> str:
    def spell(sign: int) -> list[str]:
        units = [(unit, sign * power) for unit, power in powers.items() if sign * power > 0]
        return [unit if power == 1 else f"({unit})^{power:g}" for unit, power in units]

    return " ÷ ".join([" × ".join(spell(1)) or "1", *spell(-1)]) if powers else say("a pure number")
