"""From what the user asked to have scored to players that are ready to answer."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from permanence.benchmark.players import Player
from permanence.benchmark.players.harness import Harness
from permanence.benchmark.task import Task
from permanence.errors import PermanenceError
from permanence.models.registry import build_model, find_class, require_weights, split_weights
from permanence.seeding import seed_everything
from permanence.worlds import world_kinds

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Submission:
    """Replies that were made elsewhere."""

    option: str  # "predictions" or "answers"
    path: Path


@dataclass(frozen=True)
class Entry:
    """One row of the table, in a form that can be sent to a worker."""

    name: str
    source: Any  # a --model spec, a class, a built model, or a Submission
    weights: Path | None = None
    model_args: Mapping[str, Any] = field(default_factory=dict)
    samples: int = 1
    device: str | None = None
    is_control: bool = False  # or a trick; `source` is then its name in the rulebook


def control_names() -> list[str]:
    return list(dict.fromkeys(name for kind in world_kinds() for name in kind.rulebook().controls))


def make_entries(
    models: Any, weights: PathLike | None, model_args: Mapping[str, Any] | None, samples: int, device: str | None
) -> list[Entry]:
    """Finds every class and weights file now, so that a typing mistake costs no waiting."""
    entries, controls = [], control_names()
    for name, source in _by_name(models).items():
        source, own_weights = split_weights(source) if isinstance(source, str) else (source, None)
        if isinstance(source, str) and source in controls:
            if own_weights:
                raise PermanenceError(f"The control {source} has no weights. Leave out @{own_weights}.")
            entries.append(Entry(name, source, is_control=True))
            continue
        if isinstance(source, str):
            find_class(source, controls)
            file, _, class_name = source.rpartition(".py:")
            source = f"{Path(file).expanduser().absolute()}.py:{class_name}" if file else source  # for workers
        path = own_weights or (Path(weights).expanduser() if weights else None)
        require_weights(path)
        entries.append(Entry(name, source, path and path.absolute(), dict(model_args or {}), samples, device))

    to_build = [entry.name for entry in entries if isinstance(entry.source, str | type) and not entry.is_control]
    if (weights or model_args) and not to_build:
        raise PermanenceError("--weights and --model-arg are for building a model, and there is none. Leave them out.")
    if weights and sum(not split_weights(name)[1] for name in to_build) != 1:
        raise PermanenceError("--weights must fit exactly one --model. Give each its own, as --model NAME@WEIGHTS.")
    return entries


def _by_name(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    named: dict[str, Any] = {}
    for model in models if isinstance(models, list | tuple) else [models]:
        name = model if isinstance(model, str) else (model if isinstance(model, type) else type(model)).__name__
        if name in named and not isinstance(model, str):
            raise PermanenceError(f"Two models are called {name}. Pass a dict that gives each a name.")
        named[name] = model
    return named


def open_player(entry: Entry, task: Task) -> Player:
    source, device = entry.source, entry.device
    if isinstance(source, Submission):
        return task.open_submission(source.option, source.path)
    if entry.is_control:
        control = {**task.rulebook.tricks, **task.rulebook.controls}[source]
        return control(task) if issubclass(control, Player) else Harness(control(), entry.name, task)
    placed = False
    if isinstance(source, str | type):
        cls = find_class(source) if isinstance(source, str) else source
        if placed := hasattr(cls, "from_weights"):
            from permanence.models.devices import pick_device  # loads torch, which many models do not need

            device = str(pick_device(device))
        seed_everything(0)  # so that a model with random initial weights is the same in every worker and run
        source = build_model(cls, task.info, entry.weights, device, entry.model_args)
    harness = Harness(source, entry.name, task, entry.samples)
    harness.device = device if placed else str(getattr(source, "device", device or "cpu"))
    return harness
