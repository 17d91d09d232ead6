"""What it means that a sensor doubts its newest result, in the words that cards and alarms share."""

from typing import NamedTuple

from clearwell.language import say
from clearwell.sensor.online.status import StatusFlag, parse_status


class ResultDoubt(NamedTuple):
    """The prediction takes one side of it, while its interval and its chances allow for both."""

    flag: StatusFlag
    proviso: str  # beside the predicted figure
    caveat: str  # the same, as a sentence
    advice: str


_DOUBTS = (
    ResultDoubt(
        StatusFlag.UNCONFIRMED,
        say("Only if the result is a slip"),
        say("The prediction holds only if the result is a slip."),
        say("A surprising result may be a slip or a real upset. Assume the worse until it is checked."),
    ),
    ResultDoubt(
        StatusFlag.RESULT_FAULTY,
        say("Only if the result is a fault"),
        say("The prediction holds only if the result is a fault."),
        say("The result looks stuck or impossible. Assume the worse until it is checked."),
    ),
    ResultDoubt(
        StatusFlag.DISAGREES,
        say("Only if the results are right"),
        say("The prediction holds only if the results are right."),
        say("The analyser or the process has changed: take a grab sample."),
    ),
)


def find_result_doubt(status: str) -> ResultDoubt | None:
    """`status` is a prediction's, as it is stored."""
    flags = parse_status(status).flags
    return next((doubt for doubt in _DOUBTS if doubt.flag in flags), None)
