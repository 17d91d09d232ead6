"""E-mail, through the plant's own server or its provider's."""

import smtplib
import socket
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from enum import StrEnum

from clearwell.language import reader, say
from clearwell.live.alarms.receivers.base import (
    NO_ENCRYPTION,
    TIMEOUT,
    Message,
    Receiver,
    explain_network_error,
)
from clearwell.live.storage.secrets import hide_secrets

_SEVEN_BITS = SMTP.clone(cte_type="7bit")  # which every server takes
_LONGEST_REPLY = 200  # letters that are shown


class Encryption(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"

    @property
    def usual_port(self) -> int:
        return {Encryption.STARTTLS: 587, Encryption.TLS: 465, Encryption.NONE: 25}[self]


@dataclass(frozen=True)
class MailAccount:
    host: str
    port: int
    encryption: Encryption
    user: str  # empty for a server that takes no login
    sender: str
    to: tuple[str, ...]


class MailReceiver(Receiver):
    service = say("E-mail")

    def __init__(self, account: MailAccount, password: str) -> None:
        self.recipients, self._account, self._password = account.to, account, password

    def send(self, message: Message, recipient: str) -> str:
        try:
            self._deliver(self._write(message, recipient))
        except smtplib.SMTPAuthenticationError as error:
            return say(
                "The server refused the user name or password ({reason}).",
                reason=self._quote(error.smtp_code, error.smtp_error),
            )
        except smtplib.SMTPRecipientsRefused as error:
            return say(
                "The server refused this address ({reason}).",
                reason=self._quote(*next(iter(error.recipients.values()))),
            )
        except smtplib.SMTPResponseException as error:
            return say(
                "The server refused the message ({reason}).",
                reason=self._quote(error.smtp_code, error.smtp_error),
            )
        except smtplib.SMTPNotSupportedError:
            return NO_ENCRYPTION
        except smtplib.SMTPServerDisconnected as error:
            return explain_network_error(error.__context__ or error)
        except (OSError, UnicodeError) as error:
            return explain_network_error(error)
        return ""

    def _write(self, message: Message, recipient: str) -> EmailMessage:
        mail, sender = EmailMessage(_SEVEN_BITS), self._account.sender
        mail["From"], mail["To"], mail["Subject"] = sender, recipient, message.subject
        mail["Date"], mail["Message-ID"] = (
            formatdate(localtime=True),
            make_msgid(domain=sender.split("@")[-1]),
        )
        mail["Auto-Submitted"] = "auto-generated"
        mail.set_content(message.body)
        mail["Content-Language"] = reader().code
        return mail

    def _deliver(self, mail: EmailMessage) -> None:
        account, trust, own_name = self._account, ssl.create_default_context(), socket.gethostname()
        own_name = own_name if own_name.isascii() else "localhost"
        server = (
            smtplib.SMTP_SSL(account.host, account.port, own_name, timeout=TIMEOUT, context=trust)
            if account.encryption is Encryption.TLS
            else smtplib.SMTP(account.host, account.port, own_name, timeout=TIMEOUT)
        )
        with closing(server):
            if account.encryption is Encryption.STARTTLS:
                server.starttls(context=trust)
            if account.user:
                server.login(account.user, self._password)
            server.send_message(mail)
            with suppress(OSError):  # it has taken the message, however it says goodbye
                server.quit()

    def _quote(self, code: int, reply: bytes | str) -> str:
        text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
        return f"{code} {' '.join(hide_secrets(text, [self._password]).split())[:_LONGEST_REPLY]}"
