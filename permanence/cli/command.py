"""What every command does with its arguments and with a user's mistake."""

import sys
from collections.abc import Sequence
from copy import copy
from typing import Any

from typer import Typer
from typer.core import TyperCommand, TyperOption

from permanence.console import notice
from permanence.errors import PermanenceError


class Command(TyperCommand):
    """Refuses two values for an option that takes one, of which the parser would keep the last in silence."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        singles = [copy(one) for one in self.params if isinstance(one, TyperOption) and not one.multiple]
        for option in singles:
            option.multiple = True
        others = [one for one in self.params if one.name not in {option.name for option in singles}]
        given = TyperCommand(self.name, params=[*singles, *others]).make_parser(ctx).parse_args(list(args))[0]
        for option in singles:
            if len(values := list(dict.fromkeys(given.get(str(option.name), ())))) > 1:
                both = [*option.opts, *option.secondary_opts] if option.is_flag else values
                raise PermanenceError(f"{option.opts[0]} takes one value, but got {both[0]} and {both[1]}. Give one.")
        return super().parse_args(ctx, args)


def run_app(app: Typer, arguments: Sequence[str] | None = None, name: str | None = None) -> None:
    try:
        app(arguments, prog_name=name)
    except PermanenceError as error:
        notice(f"Error: {error}")
        sys.exit(2)
