"""Calls a model so that nothing but its context tells an episode from a twin."""

import random
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from permanence.benchmark.episodes import Episode
from permanence.benchmark.players import Player
from permanence.benchmark.players.probe import PROBE_EPISODES, probe
from permanence.benchmark.requests import Call, Key, Replies, Request
from permanence.benchmark.task import Task
from permanence.models.interface import InterfaceError
from permanence.seeding import seed_everything


class Harness(Player):
    def __init__(self, model: Any, name: str, task: Task, samples: int = 1) -> None:
        super().__init__(task)
        self.model, self.name, self.samples = model, name, samples
        self.requests = _requests_of(model, name, task)
        self.methods = tuple(request.method for request in self.requests)
        task.declaration(model)

    def reply(self, episodes: Sequence[Episode]) -> list[Replies]:
        calls = [(request, *planned) for request in self.requests for planned in request.plan(self.task, episodes)]
        random.Random(self.task.seed_of(episodes[0].id, "order")).shuffle(calls)
        replies: list[Replies] = [{method: {} for method in self.methods} for _ in episodes]
        for request, key, rows in calls:
            asked = [episodes[row] for row in rows]
            mean = self.ask(request, key, asked, 0)
            for sample in range(1, self.samples):
                # A running mean: K equal draws then give exactly that draw.
                draw = self.ask(request, key, asked, sample)
                mean = mean + (draw.astype(np.result_type(draw, np.float32)) - mean) / (sample + 1)
            for row, output in zip(rows, mean, strict=True):
                if all(kind in episodes[row].videos for kind in key):
                    replies[row][request.method][key] = output
        return replies

    def call(self, request: Request, key: Key, episodes: Sequence[Episode], purpose: int | str) -> Call:
        seeds = [self.task.seed_of(episode.id, purpose) for episode in episodes]
        return Call(self.task, self.model, f"{self.name}: {request.method}", episodes, key, seeds)

    def ask(self, request: Request, key: Key, episodes: Sequence[Episode], purpose: int | str) -> np.ndarray:
        call, had_torch = self.call(request, key, episodes, purpose), "torch" in sys.modules
        seed_everything(call.seeds[0])
        output = request.ask(call)
        imported_too_late_to_be_seeded = not had_torch and "torch" in sys.modules
        return self.ask(request, key, episodes, purpose) if imported_too_late_to_be_seeded else output

    def warnings(self, batch_size: int) -> list[str]:
        """A costly model is spared the trial calls, which `check --model` makes."""
        count = 0 if is_costly(self.model) else min(PROBE_EPISODES, batch_size, self.task.count)
        handicaps = [f"{self.name} {handicap}" for handicap in self.task.handicaps(self.model)]
        return handicaps + probe(self, [self.task.read(index) for index in range(count)])


def _requests_of(model: Any, name: str, task: Task) -> list[Request]:
    known = [request.method for request in task.rulebook.requests]
    offered = [method for method in known if callable(getattr(model, method, None))]
    requests: list[Request] = []
    for request in task.rulebook.requests_among(offered):
        needless = request.last_resort and any(other.compares_futures for other in requests)
        # Without its partner, a method of that name is the model's own business.
        if request.partner in (None, *offered) and not needless:
            requests.append(request)
    if not requests:
        alone = "".join(f" `{r.method}` needs `{r.partner}` beside it." for r in task.rulebook.requests_among(offered))
        raise InterfaceError(f"{name} needs one of these methods on {task.info.suite}: {', '.join(known)}.{alone}")
    return requests


def is_costly(model: Any) -> bool:
    return getattr(model, "costly", False) is True
