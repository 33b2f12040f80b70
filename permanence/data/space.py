"""How much disk a dataset will need, and whether there is that much."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from permanence.console import notice
from permanence.data.chunks import Batch, stored_bytes
from permanence.data.recipe import Recipe
from permanence.data.writer import BatchMaker
from permanence.errors import PermanenceError

SAMPLE_EPISODES = 4


def estimated_bytes(sample: Sequence[Batch], episodes: int) -> int:
    return episodes * sum(map(stored_bytes, sample)) // sum(len(batch["episode_id"]) for batch in sample)


def sampled_bytes(recipe: Recipe, episodes: int) -> int:
    """From a few episodes, which are drawn for the purpose."""
    return estimated_bytes([BatchMaker(recipe.for_any_machine())(range(min(SAMPLE_EPISODES, episodes)))], episodes)


def free_bytes(path: Path) -> float:
    """On the disk that will hold `path`. Some network file systems can't tell, and then nothing is refused."""
    try:
        usage = shutil.disk_usage(next(place for place in (path, *path.absolute().parents) if place.exists()))
    except OSError:
        return float("inf")
    return usage.free if usage.total else float("inf")


def require_space(path: Path, needed: int) -> None:
    if needed > (free := free_bytes(path)):
        raise PermanenceError(
            f"{path} needs about {decimal(needed)} of disk, and only {decimal(int(free))} is free. Free some space, "
            "choose another --out, or ask for fewer --episodes."
        )
    notice(f"This needs about {decimal(needed)} of disk.")
