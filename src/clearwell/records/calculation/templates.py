"""The formulas that engineers need most, with blanks to fill in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from clearwell.errors import ClearwellError
from clearwell.language import say, say_as, translate
from clearwell.messages import add_unit
from clearwell.records.formula import Formula

_AMOUNT = re.compile(r"(?P<number>\d+\.?\d*|\.\d+) *\(?(?P<unit>[^\W\d][\w/]*)?\)?")


@dataclass(frozen=True)
class Blank:
    key: str
    label: str
    unit: str = ""  # a usual one. Any other of its kind is converted.
    is_number: bool = False  # typed in, as "5000 m3" or "0.5". Any other blank takes a column's name.
    several: bool = False  # it takes two or more columns, which are added up

    def write(self, answer: str | Sequence[str]) -> str:
        """The answer as it stands in a formula. A number without a unit is in the blank's."""
        texts = [text.strip() for text in ([answer] if isinstance(answer, str) else answer) if text.strip()]
        if self.several and len(texts) < 2:
            raise ClearwellError(say('"{label}" needs two or more columns.', label=self.label))
        if not self.several and len(texts) != 1:
            raise ClearwellError(say('"{label}" needs one answer.', label=self.label))
        if not self.is_number:
            return " + ".join(f"[{text}]" for text in texts)
        match = _AMOUNT.fullmatch(texts[0])
        if not (match and float(match["number"])):
            raise ClearwellError(
                say(
                    '"{label}" needs a number above zero, not "{text}".', label=self.label, text=texts[0][:40]
                )
            )
        return add_unit(match["number"], match["unit"] or self.unit)


@dataclass(frozen=True)
class Template:
    title: str
    name: str  # suggested for its column
    unit: str  # suggested too. Any other of its kind may be asked for.
    arithmetic: str  # with each blank's key in braces
    blanks: tuple[Blank, ...]

    def fill(self, answers: Mapping[str, str | Sequence[str]], name: str = "") -> Formula:
        """The formula, from an answer for each blank's key. A `name` with no unit gets the usual one."""
        arithmetic = self.arithmetic.format_map(
            {blank.key: blank.write(answers.get(blank.key, "")) for blank in self.blanks}
        )
        formula = Formula.parse(f"{name.strip() or translate(self.name)} = {arithmetic}")
        return (
            formula if formula.unit else Formula.parse(f"{add_unit(formula.name, self.unit)} = {arithmetic}")
        )


_FLOW = Blank("flow", say("Flow"), "m3/d")
_MLSS = Blank("mlss", say("Mixed liquor solids (MLSS)"), "mg/L")
_BASIN = Blank("volume", say("Volume of the basins"), "m3", is_number=True)

TEMPLATES = {
    "load": Template(
        say_as("formula", "Load"),
        say_as("formula", "Load"),
        "kg/d",
        "{flow} * {concentration}",
        (_FLOW, Blank("concentration", say("Concentration"), "mg/L")),
    ),
    "c_to_n": Template(
        say_as("formula", "Carbon to nitrogen"),
        "C/N",
        "",
        "{carbon} / {nitrogen}",
        (Blank("carbon", say("COD or BOD"), "mg/L"), Blank("nitrogen", say("Nitrogen"), "mg/L")),
    ),
    "sum": Template(
        say_as("formula", "Sum of trains"),
        say_as("formula", "Total"),
        "",
        "{trains}",
        (Blank("trains", say("Trains"), several=True),),
    ),
    "dose": Template(
        say_as("formula", "Dose per flow"),
        say_as("formula", "Dose"),
        "mg/L",
        "{feed} / {flow}",
        (Blank("feed", say("Mass of chemical fed"), "kg/h"), _FLOW),
    ),
    "liquid_dose": Template(
        say_as("formula", "Dose per flow, of a solution"),
        say_as("formula", "Dose"),
        "mg/L",
        "{feed} * {strength} / {flow}",
        (
            Blank("feed", say("Flow of the solution"), "L/h"),
            Blank("strength", say("Its strength"), "g/L", is_number=True),
            _FLOW,
        ),
    ),
    "f_to_m": Template(
        say_as("formula", "Food to microorganisms"),
        "F/M",
        "1/d",
        "{flow} * {food} / ({volume} * {mlss})",
        (_FLOW, Blank("food", say("Influent BOD or COD"), "mg/L"), _BASIN, _MLSS),
    ),
    # Over a week, since sludge is not wasted every day.
    "sludge_age": Template(
        say_as("formula", "Sludge age"),
        say_as("formula", "Sludge age"),
        "d",
        '{volume} * mean({mlss}, "7d") / (mean({waste_flow}, "7d") * mean({waste_solids}, "7d"))',
        (
            _BASIN,
            _MLSS,
            Blank("waste_flow", say("Flow of waste sludge"), "m3/d"),
            Blank("waste_solids", say("Solids in waste sludge"), "mg/L"),
        ),
    ),
    "svi": Template(
        say_as("formula", "Sludge volume index"),
        "SVI",
        "mL/g",
        "{settled} / {mlss}",
        (Blank("settled", say("Volume settled in 30 minutes"), "mL/L"), _MLSS),
    ),
    "ct": Template(
        say_as("formula", "Disinfection CT"),
        "CT",
        "mg·min/L",
        "{residual} * {baffling} * {volume} / {flow}",
        (
            Blank("residual", say("Residual at the outlet"), "mg/L"),
            Blank("baffling", say("Baffling factor (T10/T)"), is_number=True),
            Blank("volume", say("Least volume of water in the tank"), "m3", is_number=True),
            _FLOW,
        ),
    ),
}
