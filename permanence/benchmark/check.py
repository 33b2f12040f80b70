"""Tries a model against the interface, on a few real episodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from permanence.benchmark.players.entries import make_entries, open_player
from permanence.benchmark.players.harness import Harness, is_costly
from permanence.benchmark.players.probe import PROBE_EPISODES, probe, window
from permanence.benchmark.sources import PathLike, generated_task, stored_task
from permanence.data.spec import DataSpec
from permanence.errors import PermanenceError
from permanence.models.interface import InterfaceError


@dataclass(frozen=True)
class Findings:
    methods: tuple[str, ...] = ()
    warnings: list[str] = field(default_factory=list)
    failure: str | None = None
    window: list[int] | None = None  # the context frames that change its output; None if that can't be told
    context: int = 0


def check_model(
    model: Any,
    model_args: Mapping[str, Any] | None = None,
    weights: PathLike | None = None,
    data: PathLike | None = None,
    spec: DataSpec | None = None,
) -> Findings:
    """A model that cannot be found or built raises PermanenceError, and its own exceptions pass through."""
    (entry,) = make_entries(model, weights, model_args, samples=1, device=None)
    task = generated_task(spec or DataSpec(), PROBE_EPISODES) if data is None else stored_task(data, spec=spec)
    if entry.is_control and entry.source not in task.rulebook.controls:
        raise PermanenceError(f"The control {entry.source} is not for {task.info.suite}. Give another --suite.")
    episodes = [task.read(index) for index in range(min(PROBE_EPISODES, task.count))]
    try:
        player = open_player(entry, task)
        if not isinstance(player, Harness):
            return Findings(player.methods)
        warnings = [f"{entry.name} {handicap}" for handicap in task.handicaps(player.model)]
        warnings += probe(player, episodes[:1] if is_costly(player.model) else episodes)
        player.reply(episodes[:1])  # a last batch may hold one episode, which a squeeze() gets wrong
        frames = window(player, episodes[0])
    except InterfaceError as error:
        return Findings(failure=str(error))
    if frames and min(frames) >= task.context - episodes[0].hidden_frames:
        warnings.append(
            f"{entry.name} uses only frames in which the target is hidden, so it scores chance whatever its memory. "
            "Declare `input_frames` to get frames from the whole context."
        )
    return Findings(player.methods, warnings, None, frames, task.context)
