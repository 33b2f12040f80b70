"""Making a dataset: where the user asks for it, or in the cache."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from filelock import FileLock

from permanence.arena.worlds import is_world, load_world
from permanence.assets.sets import STANDIN_NOTICE
from permanence.console import notice, progress
from permanence.data.ball_files import write_balls
from permanence.data.balls import BallRecipe
from permanence.data.dataset import load
from permanence.data.recipe import Recipe, make_recipe
from permanence.data.shards import write_folder
from permanence.data.writer import BatchMaker, batches_of, write_file
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import atomic, cache_folder, cache_root, refuse_existing
from permanence.limits import MAX_EPISODES, require_within

SHARD_SIZE, DEFAULT_SIZE = 250, 64
PIXELS_WORTH_A_WORKER = 150 * 32 * 64 * 64  # fewer are drawn before another process has started


def generate(
    suite: str | Path,
    out: str | os.PathLike[str],
    *,
    split: str = "test",
    episodes: int = 1000,
    seed: int = 0,
    assets: str | Path = "builtin",
    size: int | None = None,
    renderer: str = "raster",
    twins: bool | None = None,
    overrides: Sequence[str] = (),
    unit: str | None = None,
    workers: int | None = None,
    engine: str = "local",
    address: str | None = None,
    shard_size: int | None = None,
    part: str | None = None,
    force: bool = False,
) -> Path:
    """Writes a dataset and returns its path: one file if `out` ends in .h5, and else a folder of shards.

    `twins` is on by default, except for the train split. `overrides` are "KEY=VALUE" changes to the suite. A folder
    resumes when asked for again, and `part="3/8"` makes only shards 3, 11, 19 and so on. `size` is 64 by default, or a
    ball world's own resolution.
    """
    path, runner, share = Path(out).expanduser(), Engine(engine, workers, address), _parse_part(part or "0/1")
    single_file = path.suffix.lower() == ".h5"
    require_within("--episodes", episodes, 1, MAX_EPISODES)
    if single_file:
        if shard_size is not None or part is not None:
            raise PermanenceError("--shard-size and --part are for a folder of shards. Give an --out without .h5.")
        if path.is_dir():
            raise PermanenceError(
                f"{path} is a folder, but a name that ends in .h5 means a file. Choose another --out."
            )
        refuse_existing(path, force)
    elif shard_size is not None:
        require_within("--shard-size", shard_size, 1, MAX_EPISODES)
    if is_world(suite):
        if not single_file or twins or (assets, renderer, unit, engine) != ("builtin", "raster", None, "local"):
            raise PermanenceError(
                f"{suite} is a ball world, which is written to one file. Give an --out that ends in .h5, and leave "
                "out --assets, --renderer, --twins, --unit and --engine."
            )
        world = load_world(suite, [*overrides, *([] if size is None else [f"resolution={size}"])])
        write_balls(path, BallRecipe(world, split, seed), episodes)
        notice(f"{path} holds {episodes:,} {split} episodes of {world.name}.")
        return path
    if part is not None and force:
        raise PermanenceError("--force with --part would erase the other parts. Delete the folder first instead.")
    if renderer == "cuda":
        if engine == "ray":
            raise PermanenceError("--engine ray reserves no GPUs. Run one job per GPU with --part instead.")
        runner = Engine(workers=workers or 1)
    recipe = make_recipe(
        suite,
        assets=assets,
        split=split,
        seed=seed,
        size=DEFAULT_SIZE if size is None else size,
        renderer=renderer,
        twins=twins,
        overrides=overrides,
        unit=unit,
    )
    if single_file:
        _write(path, recipe, episodes, runner)
    elif not write_folder(path, recipe, episodes, shard_size or SHARD_SIZE, runner, share, force):
        notice(f"Part {part} of {path} is done. The folder can be read once every part is.")
        return path
    notice(f"{path} holds {episodes:,} {split} episodes of {recipe.suite.name}, with assets {recipe.assets.name}.")
    if recipe.assets.name == "builtin":
        notice(STANDIN_NOTICE)
    return path


def cached_dataset(recipe: Recipe, episodes: int, workers: int | None = None) -> Path:
    """A file in the cache that starts with these episodes, made now if there is none."""
    require_within("--episodes", episodes, 1, MAX_EPISODES)
    engine = Engine(workers=workers or (1 if recipe.renderer == "cuda" else None))
    if found := _find_cached(recipe, episodes):
        return found
    path = cache_folder("datasets") / f"{recipe.fingerprint}-{episodes}.h5"
    with FileLock(path.with_name(f"{recipe.fingerprint}.lock")):
        if found := _find_cached(recipe, episodes):
            return found
        notice(f"Generating {episodes:,} {recipe.split} episodes of {recipe.suite.name} into the cache (once)")
        _write(path, recipe, episodes, engine)
    return path


def _find_cached(recipe: Recipe, episodes: int) -> Path | None:
    for path in sorted((cache_root() / "datasets").glob(f"{recipe.fingerprint}-*.h5")):
        try:
            dataset = load(path)
        except PermanenceError:
            continue
        if dataset.fingerprint == recipe.fingerprint and len(dataset) >= episodes:
            return path
    return None


def _write(path: Path, recipe: Recipe, episodes: int, engine: Engine) -> None:
    useful_workers = episodes * recipe.suite.frames * recipe.size**2 // PIXELS_WORTH_A_WORKER
    if recipe.renderer == "pyrender":  # slow at any size
        useful_workers = episodes // 8
    batches = engine.map(partial(BatchMaker, recipe), batches_of(recipe, range(episodes)), useful_workers)
    with atomic(path) as temporary, progress("Generating", episodes) as update, closing(batches):
        write_file(temporary, recipe, episodes, batches, update)
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):  # of runs that were killed
        leftover.unlink(missing_ok=True)


def _parse_part(part: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", part)
    if not match or int(match[1]) >= int(match[2]):
        raise PermanenceError(f"--part must be I/N with I from 0 to N − 1, such as 0/8, not {part!r}.")
    return int(match[1]), int(match[2])
