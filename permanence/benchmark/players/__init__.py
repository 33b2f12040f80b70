"""Whatever gets scored: a model, a control that reads the truth, or files that were made elsewhere."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from permanence.benchmark.requests import Replies
from permanence.benchmark.task import Task


class Player(ABC):
    methods: tuple[str, ...] = ("predict",)
    model: Any = None
    device: str | None = "cpu"
    content_hash: str | None = None  # of the files that it replies from

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def reply(self, episodes: Sequence[Any]) -> list[Replies]: ...

    def warnings(self, batch_size: int) -> list[str]:
        """What would make its scores mislead."""
        return []
