"""The wrapper that every command runs in."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import typer
from typer.core import TyperCommand

from clearwell.cli.console import showing_progress, showing_warnings, tell
from clearwell.errors import ClearwellError

_SEVERAL_LIMITS = (
    "A sensor has one limit and one floor. For more, write a permit.toml for `clearwell permit`."
)


class SingleOptionsCommand(TyperCommand):
    """Refuses an option that takes one value and is given twice, where Typer would keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                advice = _SEVERAL_LIMITS if option.name in ("limit", "floor") else "Keep one."
                ctx.fail(f"{option.opts[0]} is given more than once. {advice}")
        return super().parse_args(ctx, args)


def command(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as Typer needs it: a dataclass parameter becomes its options, and a mistake exits with 2."""
    parameters = inspect.signature(function).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in parameters if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}
    flat = [each for p in parameters for each in (fields[p.name].values() if p.name in groups else [p])]

    @functools.wraps(function)
    def run(**values: Any) -> None:
        built = {
            name: kind(**{key: values.pop(key) for key in fields[name]}) for name, kind in groups.items()
        }
        try:
            with showing_progress(), showing_warnings():
                function(**values, **built)
        except ClearwellError as error:
            tell(f"Error: {error}")
            raise typer.Exit(2) from error

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
