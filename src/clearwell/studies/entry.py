"""A model with its settings, as it enters a comparison."""

import itertools
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

from sklearn.base import BaseEstimator

from clearwell.errors import ClearwellError
from clearwell.language import join_items, say
from clearwell.messages import format_whole
from clearwell.sensor.ensemble.registry import ModelChoice, find_open_seeds, make_estimator
from clearwell.sensor.ensemble.spelling import parse_value, spell_model, spell_value, split_model

MAX_ENTRIES = 1000

# A comma, unless it comes before a number and so is part of a list; or a space between two words.
_BETWEEN_MODELS = re.compile(r"[,，](?!\s*[\d.+\-\])])|(?<=\w)\s+(?=[a-z])")


@dataclass(frozen=True)
class Entry:
    """`model` and `settings` are as for `clearwell.fit`. A `name` stands for them in the results."""

    model: str | BaseEstimator
    settings: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""

    @property
    def spelling(self) -> str:
        """As it is written in --models."""
        if isinstance(self.model, BaseEstimator):
            return spell_model(" ".join(self.model.__repr__(N_CHAR_MAX=sys.maxsize).split()), self.settings)
        return spell_model(str(self.model), self.settings)

    @property
    def label(self) -> str:
        return self.name or self.spelling

    @property
    def seeded(self) -> bool:
        """Whether another seed can give another result."""
        choice = self.choose(seed=0)
        if choice.estimator in ("auto", "last-value"):
            return bool(choice.estimator == "auto")
        open_seeds = find_open_seeds(make_estimator(choice.estimator))
        return any(choice.settings.get(key) is None for key in open_seeds)

    def choose(self, seed: int) -> ModelChoice:
        return ModelChoice(self.model, self.settings, seed)

    def with_settings(self, **settings: Any) -> Self:
        return replace(self, settings={**self.settings, **settings})


Models: TypeAlias = str | BaseEstimator | Entry | Sequence[str | BaseEstimator | Entry] | Mapping[str, Any]


def list_entries(models: Models) -> list[Entry]:
    """One model, a list of them, or a mapping of names to models."""
    if isinstance(models, Mapping):
        entries = [replace(_to_entry(model), name=str(name)) for name, model in models.items()]
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        entries = [entry for model in listed for entry in _to_entries(model)]
    if not 1 <= len(entries) <= MAX_ENTRIES:
        raise ClearwellError(
            say("--models: name from 1 to {most} models, such as ga-svr,bp.", most=format_whole(MAX_ENTRIES))
        )
    return entries


def parse_models(text: str) -> list[Entry]:
    """Models between commas, with settings after colons and sweeps between slashes: bp,svr:C=1/2."""
    entries = []
    for word in filter(str.strip, _BETWEEN_MODELS.split(text)):
        model, settings = split_model(word)
        values = {key: [parse_value(each) for each in row.split("/")] for key, row in settings.items()}
        entries += sweep(Entry(model), **values)
    return entries


def sweep(entry: Entry, **values: Sequence[Any]) -> list[Entry]:
    """`entry` with every combination of the given values of its settings."""
    if (count := math.prod(map(len, values.values()))) > MAX_ENTRIES:
        raise ClearwellError(
            say(
                "A sweep of {count} settings is over the limit of {most}. Give fewer.",
                count=format_whole(count),
                most=format_whole(MAX_ENTRIES),
            )
        )
    choices = [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]
    return [_vary(entry, choice) for choice in choices]


def _to_entries(model: Any) -> list[Entry]:
    return parse_models(model) if isinstance(model, str) else [_to_entry(model)]


def _to_entry(model: Any) -> Entry:
    return model if isinstance(model, Entry) else Entry(model)


def _vary(entry: Entry, settings: Mapping[str, Any]) -> Entry:
    """An entry that has a name gains the settings in it, so that each variant has its own."""
    varied = entry.with_settings(**settings)
    if not entry.name:
        return varied
    described = [f"{key} {spell_value(value)}" for key, value in settings.items()]
    return replace(varied, name=join_items([entry.name, *described]))
