"""Which episodes to score: a dataset that the user has, or suites that are generated on demand."""

from permanence.benchmark.task import Task
from permanence.data.opening import load
from permanence.data.spec import DataSpec
from permanence.data.suites import PathLike, Suites, listed
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.worlds import kind_named, kind_of_suite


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
