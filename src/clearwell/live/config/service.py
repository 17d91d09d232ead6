"""The top of `live.toml`, and the token."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from clearwell.errors import ClearwellError
from clearwell.files import make_folder
from clearwell.language import ENGLISH, join_sentences, say
from clearwell.live.config.alarms import AlarmSettings, LanguageCode
from clearwell.live.config.login import Identity, is_loopback
from clearwell.live.config.sources import Files, Modbus, Mqtt, OpcUa, Port, Sql
from clearwell.live.storage.secrets import Secrets
from clearwell.settings import Duration, ExistingFile, OneOrMore, RelativePath, check_settings, read_settings
from clearwell.timeutils import zone

TOKEN_VARIABLE = "CLEARWELL_TOKEN"

_MIN_TOKEN_LENGTH = 16


def _check_zone(name: str) -> str:
    try:
        return zone(name).key
    except ClearwellError:
        raise ValueError(say("write a time zone such as Europe/Madrid, Asia/Shanghai or UTC")) from None


class Config(Identity):
    data: RelativePath = Field(Path("clearwell-data"), validate_default=True)
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    port: Port = 8765
    names: list[str] = Field(default_factory=list)  # other names of this computer
    https: bool = False  # with a certificate of Clearwell's own making, unless one is given
    allow_plain_password: bool = False  # lets people sign in from other computers without HTTPS
    grace: Duration | None = None
    timezone: Annotated[str, AfterValidator(_check_zone)] | None = None  # of tags that no model file brings
    language: Annotated[LanguageCode, Field(min_length=1)] = ENGLISH.code  # of the messages to people
    mqtt: Mqtt | None = None
    opcua: OneOrMore[OpcUa] = Field(default_factory=list)
    permit: ExistingFile | None = None
    alarms: AlarmSettings = AlarmSettings()
    files: OneOrMore[Files] = Field(default_factory=list)
    sql: OneOrMore[Sql] = Field(default_factory=list)
    modbus: OneOrMore[Modbus] = Field(default_factory=list)

    @classmethod
    def load(cls, path: Path | None, **options: object) -> Self:
        """The file's settings, under those of the `options` that are not None."""
        given = {name: value for name, value in options.items() if value is not None}
        return read_settings(cls, path, given) if path else check_settings(cls, given, say("The options"))

    def token(self) -> str | None:
        """The token that every request must bring, if there is one. Only loopback may go without."""
        token = os.environ.get(TOKEN_VARIABLE, "").strip() or Secrets(self.data).get(TOKEN_VARIABLE)
        if not token and is_loopback(self.host) and not self.names:
            return None
        if len(token) < _MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
            why = (
                say("The token is too weak.")
                if token
                else say("Other computers may connect only with a token.")
            )
            advice = say(
                "Make one with `clearwell token`, or set the environment variable {variable} "
                "to at least {least} random ASCII characters.",
                variable=TOKEN_VARIABLE,
                least=_MIN_TOKEN_LENGTH,
            )
            raise ClearwellError(join_sentences(why, advice))
        return token

    def ensure_token(self, *, renew: bool = False) -> str:
        """The token that is kept in the data folder. One is made if there is none."""
        if os.environ.get(TOKEN_VARIABLE, "").strip():
            raise ClearwellError(
                say(
                    "The environment variable {variable} is set, and is the token. Remove it first.",
                    variable=TOKEN_VARIABLE,
                )
            )
        kept = Secrets(self.data)
        if renew or not kept.get(TOKEN_VARIABLE):
            make_folder(self.data, private=True)
            kept.set(TOKEN_VARIABLE, secrets.token_urlsafe())
        return kept.get(TOKEN_VARIABLE)
