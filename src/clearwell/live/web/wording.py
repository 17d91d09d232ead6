"""The page's words for methods and times."""

from datetime import timedelta

from clearwell.language import join_with, say, say_count
from clearwell.timeutils import DAY, EPOCH, HOUR, MINUTE

METHODS = {
    "auto": say("Automatic blend"),
    "linear": say("Straight line"),
    "last-value": say("Last known value"),
    "svr": say("Support vectors"),
    "ga-svr": say("Support vectors, tuned by a genetic search"),
    "pso-svr": say("Support vectors, tuned by a particle swarm"),
    "lxsawoa-svr": say("Support vectors, tuned by a whale search"),
    "bp": say("Neural network"),
    "lxsawoa-mbp": say("Neural network, sized by a whale search"),
    "lxsawoa-bp": say("Neural network, started by a whale search"),
    "rbf": say("Radial basis network"),
    "rw-rbf": say("Radial basis network, with a random walk"),
    "bagged-rbf": say("Radial basis networks, bagged"),
    "wavelet": say("Wavelet network"),
    "lstm": say("Recurrent network, long short-term memory"),
    "gru": say("Recurrent network, gated units"),
    "mgu": say("Recurrent network, minimal gated units"),
    "qwlstm": say("Recurrent network, quantum-weighted long short-term memory"),
    "qwgru": say("Recurrent network, quantum-weighted gated units"),
    "qwmgu": say("Recurrent network, quantum-weighted minimal gated units"),
}


def method(text: str) -> str:
    """A model's name, or a description that begins with it, with that name in words."""
    name, comma, rest = text.partition(",")
    return join_with("", (METHODS.get(name, name), comma, rest))


def roughly(length: int) -> str:
    """A length of time."""
    if length >= 2 * DAY:
        return say_count("{count} day", "{count} days", length // DAY)
    if length >= 2 * HOUR:
        return say_count("{count} hour", "{count} hours", length // HOUR)
    if length >= MINUTE:
        return say_count("a minute", "{count} minutes", length // MINUTE)
    return say("less than a minute")


def minute(time: int) -> str:
    """A time to the minute, also at midnight."""
    return f"{EPOCH + timedelta(microseconds=int(time)):%Y-%m-%d %H:%M}"
