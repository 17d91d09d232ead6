"""All the receivers: those of `live.toml`, and those that were added on the page."""

import json
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

from pydantic import TypeAdapter

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.receivers.base import Message, Receiver
from clearwell.live.alarms.receivers.mail import MailAccount, MailReceiver
from clearwell.live.alarms.receivers.posts import (
    DingTalkReceiver,
    TeamsReceiver,
    WebhookReceiver,
    WeComReceiver,
)
from clearwell.live.config.alarms import MQTT_RECEIVER, Group, Routing
from clearwell.live.storage.database import Database, NotFoundError
from clearwell.live.storage.secrets import Secrets
from clearwell.messages import locate

MAX_RECEIVERS = 50


class Channel(StrEnum):
    MAIL = "mail"
    TEAMS = "teams"
    WECOM = "wecom"
    DINGTALK = "dingtalk"
    WEBHOOK = "webhook"

    @property
    def label(self) -> str:
        return MailReceiver.service if self is Channel.MAIL else _POSTS[self].service


_POSTS: dict[Channel, type[TeamsReceiver | WeComReceiver | DingTalkReceiver | WebhookReceiver]] = {
    Channel.TEAMS: TeamsReceiver,
    Channel.WECOM: WeComReceiver,
    Channel.DINGTALK: DingTalkReceiver,
    Channel.WEBHOOK: WebhookReceiver,
}


class Credentials(NamedTuple):
    address: str = ""  # to post to, which is itself the secret
    password: str = ""  # of a mail account, or the key with which DingTalk's messages are signed


@dataclass(frozen=True)
class Setup:
    """A receiver as it was given on the page. The database stores these fields under these names."""

    name: str
    channel: Channel
    routing: Routing
    mail: MailAccount | None = None
    secret: str = ""  # the name of its credentials among the secrets


_SETUP = TypeAdapter(Setup)


class _UnusableReceiver(Receiver):
    """Its messages wait, and the overview says why."""

    def __init__(self, setup: Setup, reason: str) -> None:
        self.service, self.reason = setup.channel.label, reason
        self.recipients = setup.mail.to if setup.mail else ("",)

    def send(self, message: Message, recipient: str) -> str:
        return self.reason


class Directory:
    """Any thread may call its methods."""

    def __init__(
        self, database: Database, secrets: Secrets, fixed: Sequence[Receiver], language: str
    ) -> None:
        self.language = language  # of the receivers that have none of their own
        self._database, self._secrets, self._fixed = database, secrets, fixed
        self._changing = threading.Lock()
        rows = database.query("SELECT id, content FROM receivers")
        # Both are replaced, never changed, so that readers need no lock.
        self.setups = {id: _SETUP.validate_json(content) for id, content in rows}
        self._added = {id: self._open(setup) for id, setup in self.setups.items()}
        if clashes := {each.name for each in fixed} & {each.name for each in self.setups.values()}:
            raise ClearwellError(
                say(
                    '[[alarms.send]] "{name}": a receiver on the page has this name. Give it another.',
                    name=min(clashes),
                )
            )

    def __iter__(self) -> Iterator[Receiver]:
        return iter([*self._fixed, *self._added.values()])

    def find(self, name: str) -> Receiver | None:
        return next((receiver for receiver in self if receiver.name == name), None)

    def find_setup(self, id: int) -> Setup:
        if setup := self.setups.get(id):
            return setup
        raise NotFoundError(say("There is no such receiver. It may have been removed."))

    def list_programs(self) -> list[Receiver]:
        return [receiver for receiver in self if not receiver.is_for_people]

    def list_people(self, group: Group, also: Collection[str] = ()) -> list[Receiver]:
        """Those who get this group of alarms, and `also` those of these names."""
        return [
            each for each in self if each.is_for_people and (group in each.routing.gets or each.name in also)
        ]

    def list_alarmed(self) -> list[Receiver]:
        """Those who get any alarms, if only as a second receiver."""
        seconds = {receiver.routing.escalate_to for receiver in self}
        return [receiver for receiver in self if receiver.routing.gets or receiver.name in seconds]

    def problems(self) -> list[str]:
        found = [locate(each.name, each.reason) for each in self if isinstance(each, _UnusableReceiver)]
        return found + [
            say(
                'Alarms that {receiver} leaves unacknowledged go nowhere: there is no receiver "{second}".',
                receiver=each.name,
                second=second,
            )
            for each in self
            if (second := each.routing.escalate_to) and not self.find(second)
        ]

    def read_credentials(self, setup: Setup) -> Credentials:
        return Credentials(*json.loads(self._secrets.get(setup.secret) or "[]"))

    def save(self, setup: Setup, credentials: Credentials, id: int | None = None) -> int:
        """Add a receiver, or change the one numbered `id`, which keeps its name."""
        with self._changing:
            old = None if id is None else self.find_setup(id)
            if not old:
                self._check_new(setup.name)
            secret = self._secrets.add(json.dumps(credentials)) if any(credentials) else ""
            setup = replace(setup, name=(old or setup).name, secret=secret)
            with self._database.writing() as db:
                query = "REPLACE INTO receivers VALUES (?, ?) RETURNING id"
                (saved,) = db.execute(query, [id, _SETUP.dump_json(setup).decode()]).fetchone()
            self.setups, self._added = self.setups | {saved: setup}, self._added | {saved: self._open(setup)}
            if old:
                self._secrets.discard(old.secret)
            return int(saved)

    def remove(self, id: int) -> None:
        """Its messages that wait are given up."""
        with self._changing:
            setup = self.find_setup(id)
            if first := next((each for each in self if each.routing.escalate_to == setup.name), None):
                raise ClearwellError(
                    say(
                        '"{name}" is the second receiver of "{first}". Change that first.',
                        name=setup.name,
                        first=first.name,
                    )
                )
            with self._database.writing() as db:
                db.execute("DELETE FROM receivers WHERE id = ?", [id])
                db.execute(
                    "UPDATE deliveries SET due = NULL WHERE receiver = ? AND due NOTNULL", [setup.name]
                )
            self.setups = {other: each for other, each in self.setups.items() if other != id}
            self._added = {other: each for other, each in self._added.items() if other != id}
            self._secrets.discard(setup.secret)

    def _check_new(self, name: str) -> None:
        if name == MQTT_RECEIVER or self.find(name):
            raise ClearwellError(
                say('There is a receiver "{name}" already. Give this one another name.', name=name)
            )
        if len(self.setups) >= MAX_RECEIVERS:
            raise ClearwellError(
                say(
                    "There may be up to {most} receivers. One can have many e-mail addresses.",
                    most=MAX_RECEIVERS,
                )
            )

    def _open(self, setup: Setup) -> Receiver:
        receiver: Receiver
        try:
            credentials = self.read_credentials(setup)
            if setup.secret and not any(credentials):
                raise ClearwellError(
                    say("Its password or address is missing, as after a backup is restored. Give it again.")
                )
        except ClearwellError as error:
            receiver = _UnusableReceiver(setup, str(error))
        else:
            mail = setup.mail
            receiver = (
                MailReceiver(mail, credentials.password) if mail else _POSTS[setup.channel](*credentials)
            )
        receiver.name, receiver.routing = setup.name, setup.routing
        return receiver
