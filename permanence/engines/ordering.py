"""Results in the order of their items, with only a few under way at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
QUEUED_PER_WORKER = 3


def in_order(
    submit: Callable[[Item], "Future[Result]"], items: Iterable[Item], ahead: int
) -> Generator[Result, None, None]:
    waiting: deque[Future[Result]] = deque()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) >= ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


def in_order_helping(
    submit: Callable[[Item], "Future[Result]"],
    items: Iterable[Item],
    ahead: int,
    job: Callable[[Item], Result],
    queued: int,
    started: "Future[None]",
) -> Generator[Result, None, None]:
    """The same, but this process does an item itself while the others have not `started`, or have `queued` to do."""
    waiting: deque[Future[Result]] = deque()
    for item in items:
        if started.done() and sum(not future.done() for future in waiting) < queued:
            waiting.append(submit(item))
        else:
            waiting.append(Future())
            waiting[-1].set_result(job(item))
        while waiting and (waiting[0].done() or len(waiting) >= ahead):
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
