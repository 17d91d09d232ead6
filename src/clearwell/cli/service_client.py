"""Requests to the service that runs on this computer."""

import json
import ssl
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from clearwell.errors import ClearwellError
from clearwell.live.config import Config
from clearwell.live.server import make_url
from clearwell.live.web.access.certificate import ensure_certificate

_TIMEOUT = 60  # seconds


def withdraw_result(config: Config, sensor: str, time: str) -> int:
    """Gives how many results were withdrawn."""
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


def _trust_own_certificate(config: Config) -> ssl.SSLContext:
    """That certificate alone is accepted, so the names in it do not matter."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if config.certificate or config.https:
        own = config.certificate or ensure_certificate(config.data, [*config.names, config.host])[0]
        context.load_verify_locations(own)
    return context
