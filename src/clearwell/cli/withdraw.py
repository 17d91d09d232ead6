"""`clearwell withdraw`."""

import json
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, urlencode

import typer

from clearwell.cli.console import tell
from clearwell.cli.serve import Data, Port, SameConfig, require_extra
from clearwell.errors import ClearwellError

if TYPE_CHECKING:
    import ssl

    from clearwell.live.config import Config

_TIMEOUT = 60  # seconds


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
    from clearwell.live.config import Config

    settings = Config.load(config, data=data and data.absolute(), port=port)
    count = _ask_service(settings, sensor, time)
    if not count:
        raise ClearwellError(f'"{sensor}" has no result for {time}. Check the time of sampling.')
    results = "1 result" if count == 1 else f"{count:,} results"
    tell(f"Withdrew {results}. That can be undone on the page, under Changes.")


def _ask_service(config: "Config", sensor: str, time: str) -> int:
    """Gives how many results were withdrawn."""
    from urllib.error import HTTPError
    from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

    from clearwell.live.server import make_url

    service, token = make_url(config, config.port), config.token()
    address = f"{service}/api/sensors/{quote(sensor, safe='')}/results?{urlencode({'time': time})}"
    request = Request(address, headers={"Authorization": f"Bearer {token}"} if token else {}, method="DELETE")
    opener = build_opener(ProxyHandler({}), HTTPSHandler(context=_trust_own_certificate(config)))
    try:
        try:
            with opener.open(request, timeout=_TIMEOUT) as answer:
                return int(json.load(answer)["withdrawn"])
        except HTTPError as refusal:
            with refusal:
                reason = json.load(refusal)["detail"]
    except (OSError, ValueError, KeyError) as error:
        raise ClearwellError(
            f"Clearwell does not answer at {service} ({error}). Give the --config or --port that it has."
        ) from error
    raise ClearwellError(reason)


def _trust_own_certificate(config: "Config") -> "ssl.SSLContext":
    """That certificate alone is accepted, so the names in it do not matter."""
    import ssl

    from clearwell.live.web.access.certificate import ensure_certificate

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if config.certificate or config.https:
        own = config.certificate or ensure_certificate(config.data, [*config.names, config.host])[0]
        context.load_verify_locations(own)
    return context
