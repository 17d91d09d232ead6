"""Fitting those sensors of a fleet that have changed."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from clearwell import jobs, progress
from clearwell.errors import ClearwellError
from clearwell.fleet.config import SensorSpec
from clearwell.fleet.job import FitJob, FitResult, SensorSummary
from clearwell.fleet.output import OutputFolder
from clearwell.language import require_language


def run_fleet(
    specs: Sequence[SensorSpec],
    out: str | os.PathLike[str],
    scheduler: str | None = None,
    *,
    language: str = "en",
) -> tuple[list[SensorSummary], set[str]]:
    """Write NAME.cwm and NAME.html for each sensor, and index.html. Each is saved as soon as it is fitted.

    Returns how each sensor stands, and the names of those that were left as they were.
    """
    output = OutputFolder(Path(out), require_language(language).code)
    with jobs.connect(scheduler) as workers:
        output.prepare(specs)
        done = _find_unchanged(specs, output)
        unchanged = set(done)
        due = [spec for spec in specs if spec.name not in done]
        try:
            fits = workers.run(lambda n: _make_job(due[n], output.language), len(due), "Fitting sensors")
            for number, outcome in fits:
                done[due[number].name] = _save_outcome(due[number], outcome, output)
        finally:
            output.write_index(specs, done)
    return [done[spec.name] for spec in specs], unchanged


def _find_unchanged(specs: Sequence[SensorSpec], output: OutputFolder) -> dict[str, SensorSummary]:
    found = {}
    with progress.stage("Looking for changes", len(specs)) as advance:
        for spec in specs:
            if summary := output.find_unchanged(spec):
                found[spec.name] = summary
            advance(1)
    return found


def _make_job(spec: SensorSpec, language: str) -> Callable[[], FitResult | jobs.Failure]:
    try:
        return FitJob.pack(spec, language).run
    except ClearwellError as error:
        return partial(jobs.Failure, str(error))


def _save_outcome(spec: SensorSpec, outcome: FitResult | jobs.Failure, output: OutputFolder) -> SensorSummary:
    if isinstance(outcome, jobs.Failure):
        return SensorSummary(spec.name, "failed", outcome.reason, spec.request.target)
    try:
        output.save(outcome)
    except ClearwellError as error:
        return SensorSummary(spec.name, "failed", str(error), spec.request.target)
    return outcome.summary
