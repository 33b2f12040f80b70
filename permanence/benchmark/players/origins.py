"""What a result records of where its replies came from."""

import inspect
import json
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

from permanence.benchmark.players import Player
from permanence.benchmark.players.entries import Entry
from permanence.files import content_hash, file_hash, fingerprint
from permanence.models.novelty import novelty


class Origin:
    def __init__(self, entry: Entry, player: Player) -> None:
        self._entry, self._player, self._code = entry, player, _code_hash(entry, player)
        self._keyed = {
            "device": player.device,
            "samples": entry.samples,
            "model_args": {key: _plain(value) for key, value in entry.model_args.items()},
            "weights_hash": self._text("weights_hash") or (entry.weights and content_hash(entry.weights)),
            "trained_on": self._text("trained_on"),
        }

    def run_key(self, package_version: str) -> str:
        """Equal for runs that may continue each other."""
        task = self._player.task
        shortened = [task.horizon] if task.horizon != task.full_horizon else []
        versions = package_version, task.rulebook.version
        return fingerprint(versions, task.fingerprint, self._entry.name, self._code, self._keyed, *shortened)

    @property
    def fields(self) -> dict[str, Any]:
        model, info = self._player.model, self._player.task.info
        about, trained = getattr(model, "about", None), getattr(model, "trained_objects", None)
        return self._keyed | {
            "methods": list(self._player.methods),
            "declared": self._player.task.declaration(model),
            "supervision": self._text("supervision"),
            "test_objects": None if trained is None or info.variant else novelty(info.object_names, trained),
            "training_key": self._text("training_key"),
            "about": json.loads(json.dumps(about, default=repr)) if isinstance(about, dict) else {},
        }

    def _text(self, attribute: str) -> str | None:
        value = getattr(self._player.model, attribute, None)
        return str(value) if value else None


def _plain(value: Any) -> Any:
    return value if isinstance(value, str | int | float | None) else repr(value)


def _code_hash(entry: Entry, player: Player) -> str:
    if entry.is_control or player.content_hash:
        return player.content_hash or entry.source
    if isinstance(entry.source, str | type):
        with suppress(TypeError, OSError):  # a class typed into a notebook has no file
            return file_hash(Path(inspect.getfile(type(player.model)))) + type(player.model).__qualname__
    return uuid.uuid4().hex  # nothing tells whether this is the model of an earlier run
