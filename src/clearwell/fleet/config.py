"""From fleet.toml to the sensors to fit. The whole file is checked before any work starts."""

import glob
import os
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clearwell.errors import ClearwellError
from clearwell.fleet.options import TASK_FIELDS, FleetFile, ReadingOptions, SensorOptions
from clearwell.language import join_sentences, say
from clearwell.records import FileConventions, local_zone
from clearwell.sensor.ensemble.registry import ModelChoice
from clearwell.sensor.request import Request
from clearwell.sensor.task import Signal, Task
from clearwell.settings import check_settings, join_mistakes, read_settings
from clearwell.timegrid import TimeGrid
from clearwell.timeutils import zone

_REQUIRED_KEYS = "name", "files", "target"
_OPTION_DASHES = re.compile(r"(?<![^ ])--(?=[a-z])")
_ANY_TASK = Task(Signal("", "", 1, 1, False), (), (0,), TimeGrid(), True)


@dataclass(frozen=True)
class SensorSpec:
    """One sensor to fit."""

    name: str
    folder: str  # that `patterns` start from; text, since a Windows path cannot travel to a Linux worker
    patterns: tuple[str, ...]
    request: Request
    model: str
    settings: Mapping[str, Any]
    seed: int
    reading: Mapping[str, Any]  # the options of `read`

    def match(self, pattern: str) -> list[Path]:
        """A file of that very name, or else those that fit the pattern, without Excel's lock files."""
        plain = pattern.replace("{name}", self.name)
        wild = pattern.replace("{name}", glob.escape(self.name))
        if os.path.isfile(Path(self.folder, plain)):  # noqa: PTH113 (it never raises)
            return [Path(self.folder, plain)]
        names = glob.glob(wild, root_dir=self.folder, recursive=True)  # noqa: PTH207
        found = (Path(self.folder, name) for name in names)
        return sorted(path for path in found if path.is_file() and not path.name.startswith("~$"))

    def find_files(self) -> list[Path]:
        """Each file once, in the order of the patterns. Every pattern must match one."""
        found = []
        for pattern in self.patterns:
            paths = self.match(pattern)
            if not paths:
                raise ClearwellError(self._explain_no_match(pattern))
            found += paths
        return list(dict.fromkeys(found))

    def _explain_no_match(self, pattern: str) -> str:
        plain = pattern.replace("{name}", self.name)
        missing = say(
            'No file matches "{pattern}" in {folder}.', pattern=plain, folder=Path(self.folder).absolute()
        )
        if not os.path.isdir(Path(self.folder, plain)):  # noqa: PTH112 (it never raises)
            return join_sentences(missing, say("Check its name."))
        inside = Path(plain, "*").as_posix()
        return join_sentences(
            missing, say('For the files in that folder, write "{pattern}".', pattern=inside)
        )


def read_config(path: str | os.PathLike[str]) -> list[SensorSpec]:
    """The sensors of a fleet file. The error for a faulty one names every sensor that has a mistake."""
    path = Path(path)
    file = read_settings(FleetFile, path)
    defaults = check_settings(SensorOptions, file.defaults, f"{path}, [defaults]").to_dict()
    specs: dict[str, SensorSpec] = {}
    mistakes = []
    for number, table in enumerate(file.sensor, 1):
        place = f"{path}, sensor {number}"
        if isinstance(table.get("name"), str):
            place += f' ("{table["name"]}")'
        try:
            own = check_settings(SensorOptions, table, place).to_dict()
        except ClearwellError as error:
            mistakes += str(error).splitlines()
            continue
        try:
            _add_spec(specs, _make_spec(_apply_defaults(defaults, own), path.parent))
        except ClearwellError as error:
            # The checks are those of `fit`, whose options are spelled here without dashes.
            mistakes.append(f"{place}: {_OPTION_DASHES.sub('', str(error))}")
    if mistakes:
        raise ClearwellError(join_mistakes(mistakes))
    return list(specs.values())


def _add_spec(specs: dict[str, SensorSpec], spec: SensorSpec) -> None:
    """Names that some file system takes for the same are one name."""
    key = unicodedata.normalize("NFC", spec.name).casefold()
    if key in specs:
        raise ClearwellError(say("an earlier sensor has this name. Give each its own."))
    specs[key] = spec


def _apply_defaults(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A sensor's delay or horizon displaces both defaults. Another model takes none of their settings."""
    displaced = {"delay", "horizon"} if own.keys() & {"delay", "horizon"} else set()
    # Default settings that name no model are for whichever a sensor names.
    model = own.get("model", defaults.get("model", "auto"))
    if model != defaults.get("model", model):
        displaced.add("set")
    kept = {key: value for key, value in defaults.items() if key not in displaced}
    return kept | own | {"set": kept.get("set", {}) | own.get("set", {})}


def _make_spec(options: dict[str, Any], folder: Path) -> SensorSpec:
    for key in _REQUIRED_KEYS:
        if not options.get(key):
            raise ClearwellError(say('it has no {key}. Add a line {key} = "...".', key=key))
    request = Request(**{key: options[key] for key in TASK_FIELDS if key in options})
    request.check()
    merged = SensorOptions.model_construct(**options)
    ModelChoice(merged.model, merged.set, merged.seed).make_members(_ANY_TASK)
    FileConventions().adding(calc=merged.calc)  # refuses a mistake in a formula
    reading = merged.model_dump(include=set(ReadingOptions.model_fields))
    # The zone is settled here, since a worker's machine may be in another.
    reading["timezone"] = zone(merged.timezone or local_zone()).key
    patterns = tuple(map(_expand_pattern, options["files"]))
    return SensorSpec(
        options["name"], str(folder), patterns, request, merged.model, merged.set, merged.seed, reading
    )


def _expand_pattern(pattern: str) -> str:
    return os.path.expanduser(pattern.replace("\\", "/"))  # noqa: PTH111 (it never raises)
