"""Some of the plant's tags, as the table that sensors learn from."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from clearwell.language import say
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Tag, Tags
from clearwell.records import Column, FileConventions, Formula, Table, amend, convert_unit
from clearwell.records.column_names import key
from clearwell.timeutils import DAY


class Link(NamedTuple):
    """The tag that a column of the table reads, and how."""

    id: int
    unit: str
    daily: bool  # its samples stand under their dates


def link_tags(tags: Tags, wanted: Iterable[int], known: Mapping[str, Link]) -> dict[str, Link]:
    """The `wanted` tags and their parts, by their columns' names. Those that are `known` stay as they are."""
    ids = dict.fromkeys(part for id in wanted if id in tags.by_id for part in _trace(tags, id))
    links = {name: link for name, link in known.items() if link.id in ids}
    linked, taken = {link.id for link in links.values()}, set(map(key, links))
    for tag in (tags[id] for id in ids if id not in linked):
        name = f"{tag.origin}: {tag.name}" if key(tag.name) in taken else tag.name
        links[name] = Link(tag.id, tag.unit, tag.daily)
        taken.add(key(name))
    return links


def gather_table(record: Record, links: Mapping[str, Link], habits: FileConventions) -> Table:
    """A calculated tag comes as its formula, so that a sensor works it out from its parts."""
    tags = record.tags
    names = {link.id: name for name, link in links.items()}
    columns, formulas = [], []
    for id in sorted(names, key=lambda id: len(_trace(tags, id))):  # parts come before their formulas
        tag, name = tags[id], names[id]
        if formula := tag.calculation:
            parts = {part: names[id] for part, id in zip(formula.parts, tag.parts, strict=True)}
            formulas.append(Formula.parse(f"{name} = {formula.rename(parts).arithmetic}"))
        else:
            columns.append(_read_column(record, tag, name, links[name]))
    table = Table(tuple(columns), source=say("the plant's record"), conventions=habits)
    has_readings = any(len(column.times) for column in columns)
    return amend(table, FileConventions(calc=tuple(formulas))) if has_readings else table


def find_result_time(tags: Tags, tag: Tag) -> int:
    """A calculated value is known when its last part is, as the parts now stand."""
    if not (formula := tag.calculation):
        return tag.result_time
    parts = zip(formula.parts, tag.parts, strict=True)
    return max([0, *(find_result_time(tags, tags[id]) - formula.lag(name) for name, id in parts)])


def _trace(tags: Tags, id: int) -> list[int]:
    """The tag, after all that it is calculated from."""
    return list(dict.fromkeys([*(each for part in tags[id].parts for each in _trace(tags, part)), id]))


def _read_column(record: Record, tag: Tag, name: str, link: Link) -> Column:
    results = record.read(tag, recalled=True)
    results = replace(results, numbers=convert_unit(results.numbers, tag.unit, link.unit))
    if link.daily:
        results = replace(results, times=results.times - results.times % DAY, dated=results.dated | True)
    return results.to_column(name, link.unit)
