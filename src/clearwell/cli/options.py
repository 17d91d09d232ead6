"""The options that commands share."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clearwell.errors import ClearwellError

if TYPE_CHECKING:
    from clearwell.records import FileConventions, Table


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def _check_language(code: str) -> str:
    from clearwell.language import require_language

    try:
        return require_language(code).code
    except ClearwellError as error:
        raise typer.BadParameter(str(error)) from None


Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="The plant's files: CSV, Excel and others.")
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that `fit` wrote.")]
Json = Annotated[bool, _option("--json", help="Print the result as JSON, for scripts.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The same data and seed give the same result.")]
Every = Annotated[str | None, _option(metavar="1h", help="Average fast signals over steps of this length.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")]
Scheduler = Annotated[
    str | None, _option(metavar="ADDRESS", help="Run on this Dask cluster. Default: this machine's cores.")
]
LanguageOption = Annotated[
    str,
    typer.Option(
        metavar="CODE", callback=_check_language, help="The language of the page or report: en or zh."
    ),
]
Settings = Annotated[list[str] | None, _option("--set", metavar="KEY=VALUE", help="A setting of the model.")]


@dataclass(frozen=True)
class ReadOptions:
    """How to read files. An ordinary file needs none of these."""

    time: Annotated[str | None, _option(metavar="COL", help="The column that holds the times.")] = None
    sheet: Annotated[str | None, _option(metavar="NAME", help="The sheet to read.")] = None
    encoding: Annotated[
        str | None, _option(metavar="NAME", help="A text file's encoding, such as gb18030.")
    ] = None
    timezone: Annotated[
        str | None, _option(metavar="ZONE", help="The plant's zone, such as Asia/Shanghai.")
    ] = None
    day_first: Annotated[
        bool | None, _option("--day-first/--month-first", help="How to read 03/04/2025.")
    ] = None
    year: Annotated[int | None, _option(metavar="YYYY", help="The year of dates that give none.")] = None
    header: Annotated[
        str | None, _option(metavar="ROW", help="The row of names: its number, or one of the names.")
    ] = None
    place: Annotated[
        list[str] | None,
        _option(metavar="COL", help="A column that says where each row was sampled, or none."),
    ] = None
    test: Annotated[
        list[str] | None, _option(metavar="COL", help="A column that says what each row measured.")
    ] = None
    result: Annotated[str | None, _option(metavar="COL", help="The column of each row's result.")] = None
    unit: Annotated[str | None, _option(metavar="COL", help="The column of each row's unit.")] = None
    exclude: Annotated[
        list[str] | None,
        _option(metavar="FROM..TO", help='Leave out a period. For one column: "COD=FROM..TO: the reason".'),
    ] = None
    same: Annotated[
        list[str] | None,
        _option(metavar="OLD=NEW", help="Two names of one measurement, as for a renamed tag."),
    ] = None
    calc: Annotated[
        list[str] | None,
        _option(metavar="FORMULA", help='Add a column, as in "Load (kg/d) = [Flow] * [TN in]".'),
    ] = None

    def read(self, files: Iterable[Path], conventions: "FileConventions | None" = None) -> "Table":
        from clearwell.records import read

        return read(*files, **asdict(self), conventions=conventions)


@dataclass(frozen=True)
class TaskOptions:
    """What to predict, and from what."""

    target: Annotated[str, _option(metavar="COL", help="The column to predict.")]
    inputs: Annotated[
        list[str] | None,
        _option(metavar="A,B@5d", help="The columns to use; B@5d is known 5 days late. Default: all."),
    ] = None
    delay: Annotated[
        str | None, _option(metavar="5d", help="How long a result takes. Default: 5d for BOD, else 1d.")
    ] = None
    horizon: Annotated[list[str] | None, _option(metavar="1h,6h", help="Forecast this far ahead.")] = None
    every: Every = None
    limit: Annotated[float | None, _option(metavar="X", help="Give each value's chance of being over X.")] = (
        None
    )
    floor: Annotated[
        float | None, _option(metavar="X", help="Give each value's chance of being under X.")
    ] = None
    ahead: Annotated[
        list[str] | None,
        _option(metavar="A,B", help="Inputs known up to the predicted time, such as a rain forecast."),
    ] = None
    composite: Annotated[
        str | None, _option(metavar="08:00", help="A dated result is the mean of the 24 hours that end then.")
    ] = None


def parse_settings(pairs: Iterable[str] | None) -> dict[str, Any]:
    """A value is a number, true, false, none or a list (18,10) where it reads as one, and else text."""
    from clearwell.sensor.ensemble.spelling import parse_value

    settings = {}
    for pair in pairs or ():
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not equals:
            raise ClearwellError(f'--set "{pair}": write KEY=VALUE, such as --set C=2.')
        settings[key] = parse_value(text)
    return settings
