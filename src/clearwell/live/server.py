"""The parts put together, and served."""

import asyncio
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.monitor import make_monitor
from clearwell.live.config import Config
from clearwell.live.demo import BANNER, DemoPlayer, fit_laboratory
from clearwell.live.sensors.runner import SharedSettings
from clearwell.live.sensors.service import Service
from clearwell.live.sources.connections import Connections
from clearwell.live.web.access.certificate import ensure_certificate
from clearwell.live.web.app import make_application, open_app
from clearwell.live.web.context import AppState
from clearwell.live.web.welcome.demo_host import DemoHost
from clearwell.sensor import Sensor


class Server(uvicorn.Server):
    """`run` serves until the process is asked to stop, or `should_exit` is set."""

    def __init__(self, app: AppState, config: Config, listener: socket.socket) -> None:
        certificate, key = config.certificate, config.private_key
        if config.https and not certificate:
            certificate, key = ensure_certificate(config.data, [*config.names, config.host])
        settings = uvicorn.Config(
            make_application(app, config),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=5,
            ssl_certfile=certificate,
            ssl_keyfile=key,
        )
        try:
            settings.load()
        except ssl.SSLError as error:
            raise ClearwellError(
                say("Cannot use {file} and its key. Give PEM files.", file=certificate)
            ) from error
        super().__init__(settings)
        self.service, self._listener = app.service, listener
        self.url = make_url(config, listener.getsockname()[1])

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # Windows' own event loop stops listening for good after one failed accept.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(self.serve([self._listener]))


@contextmanager
def serving(
    config: Config, models: Sequence[Path] = (), *, clock: Callable[[], float] | None = None, banner: str = ""
) -> Iterator[Server]:
    """A server that is ready to `run`. Its sensors and connections work until the block ends."""
    config.token()  # refuses a weak one before anything is opened
    if len({path.stem for path in models}) < len(models):
        raise ClearwellError(
            say("Two model files have the same name, and so would their sensors. Rename one.")
        )
    shared = SharedSettings(clock or time.time, config.grace, config.timezone)
    with ExitStack() as opened:
        listener = opened.enter_context(_listen(config.host, config.port))
        service = opened.enter_context(Service(config.data, shared))
        for path in models:
            service.install_file(path)
        connectors = opened.enter_context(Connections(config, service))
        alarms = opened.enter_context(make_monitor(config, service, connectors))
        demo = DemoHost(lambda language: serving_simulated(fit_laboratory(language), 0, language))
        opened.callback(demo.stop)
        app = opened.enter_context(open_app(config, service, connectors, alarms, demo, banner))
        yield Server(app, config, listener)


@contextmanager
def serving_simulated(laboratory: Sensor, port: int | None, language: str = "en") -> Iterator[Server]:
    """The simulated plant, played into a data folder that is then thrown away."""
    player = DemoPlayer(laboratory, language)
    with (
        # On Windows, a sensor that is still learning can hold the database open.
        TemporaryDirectory(prefix="clearwell-demo-", ignore_cleanup_errors=True) as data,
        serving(Config.load(None, data=data, port=port), clock=player.clock, banner=BANNER) as server,
        player.playing_into(server.service),
    ):
        yield server


def make_url(config: Config, port: int) -> str:
    """The address at which a browser on this computer finds the service."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.host, config.host)
    if ":" in host:
        host = f"[{host}]"
    scheme = "https" if config.https or config.certificate else "http"
    return f"{scheme}://{host}:{port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise ClearwellError(
            say(
                "Cannot listen on {host}, port {port}: {reason}. If Clearwell is not running there "
                "already, choose another {--port}.",
                host=host,
                port=port,
                reason=error.strerror,
            )
        ) from error
    # Connections inherit this. Without it, each answer's body would wait 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
