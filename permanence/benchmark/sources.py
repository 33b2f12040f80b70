"""Which episodes to score: a dataset that the user has, or suites that are generated on demand."""

import os
from collections.abc import Sequence
from dataclasses import replace

from permanence.benchmark.task import Task
from permanence.data.opening import load
from permanence.data.spec import DataSpec
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.worlds import kind_named, kind_of_suite, world_kinds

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


def generated_task(spec: DataSpec, episodes: int | None, engine: Engine | None = None) -> Task:
    kind = kind_of_suite(spec.suite)
    return kind.task(kind.recipe(spec), episodes, engine or Engine())


def stored_task(
    data: PathLike, episodes: int | None = None, suites: Suites = None, spec: DataSpec | None = None
) -> Task:
    """Refuses options for generating that the data contradicts, which would otherwise be ignored in silence."""
    dataset = load(data)
    other_suite = any(suite != dataset.suite for suite in listed(suites))
    if conflicts := ["--suite"] * other_suite + (spec or DataSpec()).flags_beyond(dataset.options):
        raise PermanenceError(f"{data} is already generated, and {conflicts[0]} asks for other data. Leave out one.")
    return kind_named(dataset.info.world).task(dataset, episodes, Engine())


def listed(suites: Suites) -> list[str]:
    return [str(one) for one in (suites if isinstance(suites, list | tuple) else [suites]) if one]
