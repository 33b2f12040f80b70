"""What --suite takes: names, files, and words for several suites."""

import os
from collections.abc import Sequence
from dataclasses import replace

from permanence.data.spec import DataSpec
from permanence.errors import PermanenceError
from permanence.worlds import kind_of_suite, world_kinds

PathLike = str | os.PathLike[str]
Suites = PathLike | Sequence[PathLike] | None


def expand_suites(suites: Suites, spec: DataSpec) -> dict[str, DataSpec]:
    """What --suite takes, by each suite's own name."""
    groups = {word: names for kind in world_kinds() for word, names in kind.groups().items()}
    specs: dict[str, DataSpec] = {}
    for suite in (suite for one in listed(suites) or [str(spec.suite)] for suite in groups.get(one, [one])):
        name = kind_of_suite(suite).suite_name(own := replace(spec, suite=suite))
        if specs.setdefault(name, own) != own:
            raise PermanenceError(f"{specs[name].suite} and {suite} are both called {name!r}. Give one another `name`.")
    return specs


def listed(suites: Suites) -> list[str]:
    return [str(one) for one in (suites if isinstance(suites, list | tuple) else [suites]) if one]
