"""Column names: their units, their words, and which of them a user means."""

import difflib
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache

from clearwell.errors import ClearwellError
from clearwell.language import join_sentences, say
from clearwell.messages import list_names, locate

THE_TABLE = say("the table")  # as messages call one that has no name

_AMOUNT = (
    r"(?:[mμuknc]?(?:g|l|m|mol|eq|s|v|a|pa|bar)|[nc]?m\^?[23]|[km]?wh?|t|lbs?|[km]?gal|ft3?"
    r"|d|days?|j|h|hrs?|hour|min|sec|cfu|mpn|[μu]mhos?|km"
    r"|万?(?:吨|t|m3|立方米)|毫克|千克|公斤|升|米|度|天|日|小时|个)"
)
_SPECIES = r"(?:(?<=[gl])[ _-]?(?:as )?(?:n|p|o2|cl2|caco3|tss|vss|mlss))?"
_UNIT = re.compile(
    rf"{_AMOUNT}{_SPECIES}(?:(?: ?/ ?|[ _]per[ _]|[·*])\(?(?:100 ?)?{_AMOUNT}(?:[-−]1)?\)?){{0,3}}{_SPECIES}"
    r"|%(?: ?sat)?|[°º] ?[cf]|deg\.? ?[cf]|pp[mbt]|[nf][tn]u|mgd|mld|gp[mdh]|s?cf[ms]|psi|rpm|hz"
    r"|1/[dh]|s\.?u\.?|无量纲|倍"
)
_BRACKETED = re.compile(r"\s*[(\[（【]([^()\[\]（）【】]*)[)\]）】]")


def fold(text: str) -> str:
    """`text` without the differences of case, of full-width forms and of outer spaces."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


def is_unit(text: str) -> bool:
    return text not in ("Ca", "Cl", "Mg", "Na") and bool(_UNIT.fullmatch(fold(text).strip("()[]")))


@lru_cache(maxsize=4096)
def split_unit(name: str) -> tuple[str, str]:
    """A name without its unit, and the unit: "COD (mg/L)" gives "COD" and "mg/L"."""
    for match in _BRACKETED.finditer(name):
        # A capital letter alone is a label, as in "Line (A)".
        if match.start() and is_unit(match[1]) and not re.fullmatch("[A-Z]", match[1]):
            return name[: match.start()] + name[match.end() :], match[1].strip()
    for start in range(max(1, len(name) - 24), len(name)):
        before, tail = name[start - 1], name[start:]
        bounded = before in " _,/" or (before >= "一" and tail[0] < "一")
        if bounded and re.search(r"(?i)/|_per_|[%°℃]|ppm|ntu|mgd|kwh", tail) and is_unit(tail):
            return name[:start].rstrip(" _,/") or name, tail
    return name, ""


def shorten_name(name: str) -> str:
    """A name without its unit, unless that is one of its words, as in "FILT. NTU"."""
    short, unit = split_unit(name)
    return name if unit.isalpha() and name.endswith(f" {unit}") else short


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """What is left of a name without case, spacing and punctuation. "1.1" and "11" stay apart."""
    marked = re.sub(r"(?<=\d)[\W_]+(?=\d)", "ˈ", fold(name))
    return re.sub(r"[^\w%+]|_", "", marked) or fold(name)


def stem(name: str) -> str:
    """The key of a name without its unit."""
    return key(split_unit(name)[0])


@lru_cache(maxsize=4096)
def words(name: str) -> str:
    """A name's words in lower case, one space apart, without its unit: "rawCOD_in" gives "raw cod in"."""
    text = unicodedata.normalize("NFKC", split_unit(name)[0]).replace("pH", " ph ")
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[a-z]{2})", " ", text)
    return " ".join(re.findall(r"[a-z0-9à-ÿ]+|[^\W_a-z0-9à-ÿ]+", text.casefold()))


def shares_most(names: Sequence[str], others: Sequence[str]) -> bool:
    stems = set(map(stem, names))
    return 2 * len(stems & set(map(stem, others))) > len(stems)


def is_same_header(names: Sequence[str], others: Sequence[str]) -> bool:
    return shares_most(names, others) and shares_most(others, names)


def find_name(name: str, names: Sequence[str], source: str = THE_TABLE) -> str | None:
    """The one of `names` that `name` means, regardless of case, spacing or unit. Two are an error."""
    name = str(name)  # a frame's columns may be named by numbers
    if name in names:
        return name
    forms: tuple[Callable[[str], str], ...] = (fold, key, stem)
    for form in forms:
        found = [other for other in names if form(other) == form(name)]
        if len(found) > 1:
            raise ClearwellError(
                locate(
                    source,
                    say(
                        '"{name}" could be {names}. Give the whole name.',
                        name=name,
                        names=list_names(found, "or"),
                    ),
                )
            )
        if found:
            return found[0]
    return None


def match_name(name: str, names: Sequence[str], source: str = THE_TABLE) -> str:
    """As `find_name`, but a name that is absent is an error, with a suggestion."""
    found = find_name(name := str(name), names, source)
    if found is not None:
        return found
    stems = {stem(other): other for other in names}
    near = [other for short, other in stems.items() if stem(name) and stem(name) in short]
    near = near or [stems[short] for short in difflib.get_close_matches(stem(name), stems)]
    if near:
        advice = say("Did you mean {choice}?", choice=list_names(near, "or", 4))
    else:
        advice = say("Its columns are {names}.", names=list_names(names, most=20))
    raise ClearwellError(locate(source, join_sentences(say('no column "{name}".', name=name), advice)))


def distinct(names: Sequence[str]) -> list[str]:
    """`names`, with a number added to each one that repeats an earlier one."""
    counts: dict[str, int] = {}
    taken = {fold(name) for name in names}
    result = []
    for name in names:
        unique = name
        if fold(name) in counts:
            while fold(unique) in taken:
                counts[fold(name)] += 1
                unique = f"{name} ({counts[fold(name)]})"
            taken.add(fold(unique))
        counts.setdefault(fold(name), 1)
        result.append(unique)
    return result
