"""A run's whole state in one file, replaced atomically."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from permanence.errors import PermanenceError
from permanence.models.weights import read_tensors, write_tensors

CHECKPOINT_FORMAT = 1
CHECKPOINT_FILE = "checkpoint.safetensors"


@dataclass
class Spent:
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0


def save_checkpoint(
    folder: Path,
    weights: dict[str, torch.Tensor],
    optimiser: torch.optim.Optimizer,
    spent: Spent,
    settings: dict[str, Any],
) -> None:
    tensors = {f"model/{name}": value for name, value in weights.items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    header = {"format_version": CHECKPOINT_FORMAT, "spent": asdict(spent), "settings": settings}
    write_tensors(folder / CHECKPOINT_FILE, tensors, header)


def config_of(folder: Path) -> dict[str, Any]:
    """What the run began with, which a later release's preset may no longer give."""
    settings = read_tensors(folder / CHECKPOINT_FILE, CHECKPOINT_FORMAT)[1]["settings"]
    config = {key: value for key, value in settings.items() if key not in ("data", "seed", "options")}
    return config | {"model": settings["options"]}


def restore_checkpoint(
    folder: Path, model: torch.nn.Module, optimiser: torch.optim.Optimizer, settings: dict[str, Any]
) -> Spent:
    tensors, header = read_tensors(folder / CHECKPOINT_FILE, CHECKPOINT_FORMAT)
    for key, before in header["settings"].items():
        if settings.get(key) != before:
            raise PermanenceError(
                f"{folder} holds a run with {key} = {before}, not {settings.get(key)}. To resume it, repeat its "
                "command or pass --preset own. Else choose another --out, or pass --force to start over."
            )
    weights, states = {}, dict[int, dict[str, torch.Tensor]]()
    for name, value in tensors.items():
        owner, rest = name.split("/", 1)
        if owner == "model":
            weights[rest] = value
        else:
            index, key = rest.split("/")
            states.setdefault(int(index), {})[key] = value
    model.load_state_dict(weights)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
    return Spent(**header["spent"])
