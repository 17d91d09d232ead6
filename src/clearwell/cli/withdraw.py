"""`clearwell withdraw`."""

from typing import Annotated

import typer

from clearwell.cli.console import tell
from clearwell.cli.serve import Data, Port, SameConfig, require_extra
from clearwell.errors import ClearwellError


def withdraw(
    sensor: Annotated[str, typer.Argument(metavar="SENSOR", help="A running sensor's name.")],
    time: Annotated[
        str, typer.Argument(metavar="TIME", help="When it was sampled or, for a daily result, its date.")
    ],
    *,
    port: Port = None,
    data: Data = None,
    config: SameConfig = None,
) -> None:
    """Take back a result from the service that runs on this computer."""
    require_extra()
    from clearwell.cli.service_client import withdraw_result
    from clearwell.live.config import Config

    settings = Config.load(config, data=data and data.absolute(), port=port)
    count = withdraw_result(settings, sensor, time)
    if not count:
        raise ClearwellError(f'"{sensor}" has no result for {time}. Check the time of sampling.')
    results = "1 result" if count == 1 else f"{count:,} results"
    tell(f"Withdrew {results}. The page's Changes can undo this.")
