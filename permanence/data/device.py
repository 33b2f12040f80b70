"""Episodes from a GPU: any number of processes stage them, and this one draws many at a time."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from permanence.engines import Engine

EPISODES_WORTH_A_WORKER = 300  # fewer are staged before another process has started
MOST_USEFUL_WORKERS = 8  # the one process that draws is unlikely to keep up with more

Wanted = tuple[int, int]  # which plan, and which of its episodes
Draw = Callable[[Sequence[Any]], Sequence[dict[str, Any]]]


@dataclass(frozen=True)
class DevicePlan:
    """How a recipe's episodes are made, in two steps."""

    at_once: int  # so many fit in memory
    stager: Callable[[], Callable[[int], Any]]  # for the CPU. It and what it stages can be pickled
    drawer: Callable[[bool], Draw]  # given True, it brings the episodes to the host, as arrays. Else they are tensors


def drawn_episodes(
    plans: Sequence[DevicePlan], wanted: Iterable[Wanted], engine: Engine, to_host: bool, count: int = 0
) -> Generator[dict[str, Any], None, None]:
    """In the order in which they are wanted. Their `count` chooses the number of workers, if the engine has none."""
    drawers = [plan.drawer(to_host) for plan in plans]
    job = partial(_Staging, [plan.stager for plan in plans])
    groups = _grouped(iter(wanted), min(plan.at_once for plan in plans))
    with closing(engine.map(job, groups, min(count // EPISODES_WORTH_A_WORKER, MOST_USEFUL_WORKERS))) as staged:
        for group in staged:
            drawn = {
                plan: iter(drawers[plan]([one for own, one in group if own == plan])) for plan in sorted(dict(group))
            }
            yield from (next(drawn[plan]) for plan, _ in group)
            drawn.clear()  # before the next are drawn


class _Staging:
    """A worker's job."""

    def __init__(self, stagers: Sequence[Callable[[], Callable[[int], Any]]]) -> None:
        self._stage = [make() for make in stagers]

    def __call__(self, group: Sequence[Wanted]) -> list[tuple[int, Any]]:
        return [(plan, self._stage[plan](index)) for plan, index in group]


def _grouped(wanted: Iterator[Wanted], size: int) -> Iterator[list[Wanted]]:
    while group := list(islice(wanted, size)):
        yield group
