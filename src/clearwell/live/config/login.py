"""How Clearwell proves who it is: by a certificate, or by a password from the environment."""

import ipaddress
import os
from typing import Self

from pydantic import Field, InstanceOf, SecretStr, model_validator

from clearwell.errors import ClearwellError
from clearwell.language import on_page, say
from clearwell.settings import ExistingFile, Settings

_UNENCRYPTED = on_page(
    say(
        "the password would cross the network unencrypted. Turn encryption on, or, on a network that "
        "you trust, tick “Send the password unencrypted”"
    ),
    elsewhere=say(
        "the password would cross the network unencrypted. Turn encryption on, or, on a network that "
        "you trust, set allow_plain_password = true"
    ),
)


class _WithoutSecrets(Settings):
    @classmethod
    def explain_unknown(cls, key: str) -> str:
        if key in ("password", "token"):
            return say("secrets come from the environment (see password_env)")
        return super().explain_unknown(key)


class Identity(_WithoutSecrets):
    """The certificate that Clearwell shows to the other side."""

    certificate: ExistingFile | None = None
    private_key: ExistingFile | None = None

    @model_validator(mode="after")
    def _check_pair(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError(say("give both certificate and private_key, or neither"))
        return self


class User(_WithoutSecrets):
    username: str | None = None
    password_env: str | None = None
    page_password: InstanceOf[SecretStr] | None = Field(None, exclude=True)  # no file can give one

    def password(self) -> str | None:
        if self.page_password:
            return self.page_password.get_secret_value()
        if self.password_env and not os.environ.get(self.password_env):
            # The setting is not repeated, in case someone wrote the password itself there.
            raise ClearwellError(say("the environment variable that password_env names is not set"))
        return os.environ[self.password_env] if self.password_env else None

    @model_validator(mode="after")
    def _check_user(self) -> Self:
        if self.password() and not self.username:
            raise ValueError(say("a password needs a username"))
        return self


class Login(User, Identity):
    allow_plain_password: bool = False

    def _check_login(self, host: str, *, encrypted: bool) -> None:
        if self.password() and not (encrypted or is_loopback(host) or self.allow_plain_password):
            raise ValueError(_UNENCRYPTED)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
