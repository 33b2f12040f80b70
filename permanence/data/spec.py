"""The options that say which episodes are meant, as every command and function takes them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from permanence.errors import PermanenceError, unknown
from permanence.limits import MAX_TRACKS, require_within
from permanence.sizes import parse_size
from permanence.splits import SPLITS

MAX_SEED = 2**32 - 1
LOOKS = ("flat", "room")


@dataclass(frozen=True)
class DataSpec:
    suite: str | Path = "orbit"
    assets: str | Path = "builtin"
    split: str = "test"
    seed: int = 0
    size: int | tuple[int, int] | None = None  # a side, or (width, height); None: the world's own
    renderer: str = "raster"
    twins: bool | None = None  # None: on, except for training
    overrides: Sequence[str] = ()
    unit: str | None = None
    see_through: bool = False
    hold_out: float = 0.0
    flow: bool = False
    tracks: int = 0
    look: str = "flat"

    def __post_init__(self) -> None:
        object.__setattr__(self, "overrides", tuple(self.overrides))
        if self.size is not None:
            object.__setattr__(self, "size", parse_size(self.size))
        if self.split not in SPLITS:
            raise unknown("split", self.split, SPLITS)
        if self.look not in LOOKS:
            raise unknown("look", self.look, LOOKS)
        require_within("The seed", self.seed, 0, MAX_SEED)
        require_within("--tracks", self.tracks, 0, MAX_TRACKS)
        if not 0 <= self.hold_out < 1:
            raise PermanenceError(f"--hold-out is a share from 0 to below 1, such as 0.25, not {self.hold_out:g}.")

    @classmethod
    def among(cls, arguments: Mapping[str, Any], **changes: Any) -> "DataSpec":
        """From a public function's arguments, where None stands for the default."""
        given = {**arguments, **changes}
        return cls(**{option.name: given[option.name] for option in fields(cls) if given.get(option.name) is not None})

    def flags_beyond(self, settled: Mapping[str, Any]) -> list[str]:
        """The options that ask for something other than their default or their value in `settled`."""
        spelling = {"overrides": "--set", "twins": "--twins or --no-twins"}
        return [
            spelling.get(option.name, f"--{option.name.replace('_', '-')}")
            for option in fields(self)
            if getattr(self, option.name) not in (option.default, settled.get(option.name))
        ]
