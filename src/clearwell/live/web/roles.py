"""Who is asking, and what each role may do."""

from dataclasses import dataclass
from enum import IntEnum

from clearwell.language import say


class Role(IntEnum):
    """Each may do all that those before it may."""

    VIEWER = 1  # looks, and exports
    OPERATOR = 2  # enters, corrects and acknowledges
    ENGINEER = 3  # builds and stops sensors, changes settings, and adds people

    @property
    def word(self) -> str:
        """As it is stored and sent."""
        return self.name.lower()

    @property
    def label(self) -> str:
        return {Role.VIEWER: say("viewer"), Role.OPERATOR: say("operator"), Role.ENGINEER: say("engineer")}[
            self
        ]

    @classmethod
    def named(cls, word: str) -> "Role":
        return cls[word.upper()]


@dataclass(frozen=True)
class Person:
    name: str
    role: Role

    @property
    def may_operate(self) -> bool:
        return self.role >= Role.OPERATOR

    @property
    def may_engineer(self) -> bool:
        return self.role >= Role.ENGINEER

    @property
    def has_account(self) -> bool:
        return self not in (LOCAL_USER, TOKEN_HOLDER)


# Those who have no account. No account's name can be one of these, since it holds no brackets.
LOCAL_USER = Person(say("(this computer)"), Role.ENGINEER)
TOKEN_HOLDER = Person(say("(the token)"), Role.ENGINEER)
