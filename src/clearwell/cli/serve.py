"""`clearwell serve` and `clearwell token`."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearwell.cli.console import show, stopping_cleanly, tell
from clearwell.errors import ClearwellError

if TYPE_CHECKING:
    from clearwell.live.server import Server

Port = Annotated[int | None, typer.Option(metavar="N", help="Default: 8765.", show_default=False)]
Data = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where readings and sensors are kept. Default: clearwell-data."),
]
SameConfig = Annotated[Path | None, typer.Option(metavar="live.toml", help="As `serve` is given it.")]

_M_ARENA_MAX = -8
_LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
_LOG_BYTES, _OLD_LOGS = 5_000_000, 3
_EXTRA = ("asyncua", "fastapi", "google", "paho", "prometheus_client", "python_multipart", "uvicorn")


def serve(
    models: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[MODEL]...", help="Model files to put live, beside the sensors already in --data."
        ),
    ] = None,
    *,
    data: Data = None,
    port: Port = None,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Default: 127.0.0.1, this computer alone. Any other needs a token."
        ),
    ] = None,
    https: Annotated[
        bool, typer.Option("--https", help="Encrypt, with a certificate of Clearwell's own.")
    ] = False,
    grace: Annotated[
        str | None, typer.Option(metavar="15min", help="How long a step waits for a missing input.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="live.toml", help="MQTT, OPC UA, files and other settings.")
    ] = None,
    log: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the log in this file too.")] = None,
) -> None:
    """Run sensors live, with a page for the browser and an HTTP API."""
    require_extra()
    _share_one_heap()
    from clearwell.live.config import Config
    from clearwell.live.server import serving

    with _until_stopped(), logging_to(log):
        options = {"port": port, "host": host, "https": https or None, "grace": grace}
        with serving(Config.load(config, data=data and data.absolute(), **options), models or ()) as server:
            _run(server)


def token(
    *,
    data: Data = None,
    config: SameConfig = None,
    new: Annotated[bool, typer.Option("--new", help="Replace it, which signs everybody out.")] = False,
) -> None:
    """Show the live service's token, and make one if there is none."""
    require_extra()
    from clearwell.live.config import Config

    settings = Config.load(config, data=data and data.absolute())
    show(settings.ensure_token(renew=new))
    tell(f"It is kept in {settings.data.resolve()}. A new token counts from the service's next start.")


def serve_simulated(model: Path, port: int | None, language: str) -> None:
    """Play the simulated plant into the demo's sensor."""
    from clearwell.live.server import serving_simulated
    from clearwell.sensor import load

    tell("", "Building three more sensors, to run beside it.")
    with _until_stopped(), serving_simulated(load(model), port, language) as server:
        _run(server)


def require_extra() -> None:
    if missing := [name for name in _EXTRA if not find_spec(name)]:
        raise ClearwellError(
            f"Running live needs more packages ({', '.join(missing)}). In Clearwell's own folder, run: "
            'python -m pip install ".[live]"'
        )


def _share_one_heap() -> None:
    """With a heap for each thread, what one frees is of no use to the others, and memory grows by half."""
    import ctypes
    import platform

    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Log to standard error, and leave the block in good order at Ctrl+C or a service manager's signal."""
    logging.basicConfig(format=_LOG_FORMAT)
    logging.getLogger("clearwell").setLevel(logging.INFO)
    with stopping_cleanly(), suppress(KeyboardInterrupt):
        yield


@contextmanager
def logging_to(path: Path | None) -> Iterator[None]:
    """A service that starts at boot has no window, so the file also says why it ended."""
    if path is None:
        yield
        return
    from logging.handlers import RotatingFileHandler

    try:
        file = RotatingFileHandler(path, maxBytes=_LOG_BYTES, backupCount=_OLD_LOGS, encoding="utf-8")
    except OSError as error:
        raise ClearwellError(f"Cannot write the log {path}: {error.strerror}. Check its folder.") from error
    file.rotator = _copy_and_empty
    file.setFormatter(logging.Formatter(_LOG_FORMAT))
    logging.getLogger().addHandler(file)
    own = logging.Logger(__name__)  # for what the console says in its own way
    own.addHandler(file)
    try:
        own.info("Started.")
        yield
    except Exception as error:
        own.error("%s", error, exc_info=not isinstance(error, ClearwellError))
        raise
    finally:
        own.info("Stopped.")
        logging.getLogger().removeHandler(file)
        file.close()


def _copy_and_empty(log: str, old: str) -> None:
    """Windows cannot rename a log that someone is following, and every later line would then be lost."""
    shutil.copyfile(log, old)
    os.truncate(log, 0)


def _run(server: "Server") -> None:
    service = server.service
    names = ", ".join(sorted(service.runners)) or "none yet; add one on the page"
    tell(f"Sensors: {names}.", f"Data: {service.folder.resolve()}", f"Open {server.url} (Ctrl+C stops).")
    server.run()
