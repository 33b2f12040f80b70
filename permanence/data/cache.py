"""Test sets that are generated on demand, and kept."""

from pathlib import Path

from filelock import FileLock

from permanence.console import notice
from permanence.data.generate import write_single_file
from permanence.data.manifest import has_checksum
from permanence.data.opening import load
from permanence.data.recipe import Recipe
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import cache_folder, cache_root, file_hash, write_text
from permanence.limits import MAX_EPISODES, require_within


def cached_dataset(recipe: Recipe, episodes: int, workers: int | None = None) -> Path:
    """A file in the cache that starts with these episodes, made now if there is none."""
    require_within("--episodes", episodes, 1, MAX_EPISODES)
    engine = recipe.engine_for(Engine(workers=workers))
    if found := _find_cached(recipe, episodes):
        return found
    path = cache_folder("datasets") / f"{recipe.fingerprint}-{episodes}.h5"
    with FileLock(path.with_name(f"{recipe.fingerprint}.lock")):
        if found := _find_cached(recipe, episodes):
            return found
        notice(f"Generating {episodes:,} {recipe.split} episodes of {recipe.info.suite} into the cache (once)")
        write_single_file(path, recipe, episodes, engine)
        write_text(_note(path), file_hash(path))
    return path


def _find_cached(recipe: Recipe, episodes: int) -> Path | None:
    for path in sorted((cache_root() / "datasets").glob(f"{recipe.fingerprint}-*.h5")):
        try:
            dataset = load(path)
        except PermanenceError:
            continue
        if dataset.fingerprint == recipe.fingerprint and len(dataset) >= episodes and _is_sound(path):
            return path
    return None


def _is_sound(path: Path) -> bool:
    """Damage would otherwise show only in the middle of scoring, and in every later run."""
    note = _note(path)
    return note.is_file() and has_checksum(path, note.read_text(encoding="latin-1"))


def _note(path: Path) -> Path:
    return path.with_suffix(".sha256")
