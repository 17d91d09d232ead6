"""A receiver as an engineer types it. No refusal quotes a secret."""

import re
from dataclasses import dataclass
from email.utils import getaddresses
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import FormData

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.receivers.directory import Channel, Credentials, Directory, Setup
from clearwell.live.alarms.receivers.mail import Encryption, MailAccount
from clearwell.live.alarms.receivers.posts import TeamsReceiver
from clearwell.live.config import is_loopback
from clearwell.live.config.alarms import Group, Routing, check_language
from clearwell.messages import format_whole
from clearwell.timeutils import MINUTE

GROUPS = {
    Group.BREACHES: say("A limit or the permit has been broken."),
    Group.WARNINGS: say("A breach is likely."),
    Group.BLIND_SPOTS: say("An instrument or a source has failed, or a limit cannot be judged."),
}
MAX_NAME, MAX_RECIPIENTS, MAX_MINUTES = 60, 50, 7 * 24 * 60

_MAIL_ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*", re.ASCII)
_HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
_LAST_PORT = 65535
_KEYS = {Channel.WECOM: "key", Channel.DINGTALK: "access_token"}  # that its address must hold
_RETIRED_TEAMS = ".logic.azure.com", ".webhook.office.com"
_WRONG_ADDRESS = {
    Channel.TEAMS: say("Paste the whole address that the Teams workflow gives. It holds /workflows/."),
    Channel.WECOM: say("Paste the whole webhook address of the group's robot. It holds ?key=."),
    Channel.DINGTALK: say("Paste the whole webhook address of the group's robot. It holds ?access_token=."),
    Channel.WEBHOOK: say("Paste the whole address, which begins with https:// or http://."),
}


@dataclass(frozen=True)
class ReceiverForm:
    form: FormData
    directory: Directory
    old: Setup | None = None

    def read(self, channel: Channel) -> tuple[Setup, Credentials]:
        """A secret that is left empty stays as it is, but only for the server that it was given for."""
        name = self.old.name if self.old else self._get("name")
        if not 0 < len(name) <= MAX_NAME or not name.isprintable():
            raise ClearwellError(
                say('Give it a name of up to {most} letters, such as "Duty operator".', most=MAX_NAME)
            )
        kept = self.directory.read_credentials(self.old) if self.old else Credentials()
        routing = self._read_routing(name)
        if channel is Channel.MAIL:
            account = self._read_account()
            return Setup(name, channel, routing, account), Credentials("", self._read_password(account, kept))
        address = self._get("secret_address") or kept.address
        _check_address(address, channel)
        key = self._get("secret_key") or (kept.password if address == kept.address else "")
        return Setup(name, channel, routing), Credentials(address, key)

    def _read_routing(self, name: str) -> Routing:
        gets = frozenset(group for group in Group if group in self.form.getlist("gets"))
        hour = self._read_whole("summary_hour", say("The hour of the summary"), 0, 23)
        minutes = self._read_whole("escalate_after", say("The number of minutes"), 1, MAX_MINUTES)
        if (second := self._get("escalate_to")) and (second == name or not self.directory.find(second)):
            raise ClearwellError(say("Choose another receiver as the second one."))
        after = minutes * MINUTE if minutes else Routing.escalate_after
        return Routing(gets, hour, second, after, check_language(self._get("language")))

    def _read_account(self) -> MailAccount:
        if not _HOST.fullmatch(host := self._get("host")) or host.count(":") == 1:
            raise ClearwellError(say("Give the mail server's name alone, such as smtp.example.org."))
        encryption = next((x for x in Encryption if x == self._get("encryption")), Encryption.STARTTLS)
        port = self._read_whole("port", say("The port"), 1, _LAST_PORT) or encryption.usual_port
        user = self._get("user")
        if user and encryption is Encryption.NONE and not is_loopback(host):
            raise ClearwellError(
                say("The password would cross the network unencrypted. Choose STARTTLS or TLS.")
            )
        to = _read_mail_addresses(self._get("to"))
        if not 0 < len(to) <= MAX_RECIPIENTS:
            raise ClearwellError(say("Give from 1 to {most} addresses to send to.", most=MAX_RECIPIENTS))
        senders = _read_mail_addresses(self._get("sender") or (user if "@" in user else ""))
        if len(senders) != 1:
            raise ClearwellError(say("Give the one address that the messages come from."))
        return MailAccount(host, port, encryption, user, senders[0], to)

    def _read_password(self, account: MailAccount, kept: Credentials) -> str:
        if not account.user:
            return ""
        was = self.old and self.old.mail
        is_same = was and (was.host, was.port, was.user) == (account.host, account.port, account.user)
        if not (password := str(self.form.get("password", "")) or (kept.password if is_same else "")):
            raise ClearwellError(say("Give the password of this user on this server."))
        if not (account.user + password).isascii():
            raise ClearwellError(
                say(
                    "A mail server's user name and password can hold only "
                    "unaccented letters, digits and signs."
                )
            )
        return password

    def _read_whole(self, field: str, label: str, least: int, most: int) -> int | None:
        if not (text := self._get(field)):
            return None
        if not (re.fullmatch(r"\d{1,9}", text) and least <= int(text) <= most):
            raise ClearwellError(
                say(
                    "{field} must be a whole number from {least} to {most}.",
                    field=label,
                    least=least,
                    most=format_whole(most),
                )
            )
        return int(text)

    def _get(self, field: str) -> str:
        return str(self.form.get(field, "")).strip()


def _read_mail_addresses(text: str) -> tuple[str, ...]:
    """As people type them, or as Outlook copies them: "Ana Ruiz <ana@example.org>; bo@example.org"."""
    found = []
    for entry in filter(None, map(str.strip, re.split(r"[;；，\n]", text))):
        named = [address for _, address in getaddresses([entry])] if "<" in entry else []
        for address in named or filter(None, re.split(r"[,\s]+", entry)):
            if not _MAIL_ADDRESS.fullmatch(address):
                raise ClearwellError(say('"{text}" is not an e-mail address.', text=(address or entry)[:80]))
            found.append(address)
    return tuple(dict.fromkeys(found))


def _check_address(address: str, channel: Channel) -> None:
    try:
        parts = urlsplit(address)
        host, _ = parts.hostname or "", parts.port
    except ValueError:
        raise ClearwellError(_WRONG_ADDRESS[channel]) from None
    if channel is Channel.TEAMS and host.endswith(_RETIRED_TEAMS):
        raise ClearwellError(
            say("Microsoft has retired addresses of this form. Copy the new one from the workflow.")
        )
    is_whole = host and parts.scheme in ("http", "https") and re.fullmatch(r"[!-~]+", address)
    has_key = channel not in _KEYS or _KEYS[channel] in parse_qs(parts.query)
    if not (is_whole and has_key) or (channel is Channel.TEAMS and not TeamsReceiver.is_its_address(address)):
        raise ClearwellError(_WRONG_ADDRESS[channel])
    if parts.scheme == "http" and channel is not Channel.WEBHOOK and not is_loopback(host):
        raise ClearwellError(
            say("The address must begin with https://, or its key would cross the network unencrypted.")
        )
