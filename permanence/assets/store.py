"""The cache of prepared objects. A file's name identifies its object in fingerprints."""

import zipfile
from pathlib import Path

from filelock import FileLock

from permanence.assets.objects import PreparedObject
from permanence.assets.sources import Source, say_once
from permanence.console import notice
from permanence.files import cache_folder, cache_root
from permanence.physics import bullet

ESTIMATED = "-estimated"  # an object that was set down without PyBullet stands differently, so it is another object
ESTIMATE_NOTICE = (
    "PyBullet is not installed, so some objects were set down by their geometry. Their datasets get other "
    "fingerprints than on a machine that has it."
)


def prepared(source: Source) -> PreparedObject:
    if not (found := _cached(source)):
        with FileLock(cache_folder("objects") / f"{source.key}.lock"):
            found = _cached(source) or _prepare(source)
    if found.path.stem.endswith(ESTIMATED):
        say_once(ESTIMATE_NOTICE)
    return found


def _path(source: Source, estimated: bool) -> Path:
    return cache_root() / "objects" / f"{source.key}{ESTIMATED * estimated}.npz"


def _prepare(source: Source) -> PreparedObject:
    from permanence.assets.prepare import prepare
    from permanence.assets.resting import recorded_up

    parts = source.load()
    notice(f"Preparing {source.name} (once)")
    known = source.plain or recorded_up(parts, source.mass) is not None or bullet.is_available()
    path = _path(source, estimated=not known)
    prepare(source.name, parts, source.mass, path, source.plain)
    return PreparedObject.load(source.name, path)


def _cached(source: Source) -> PreparedObject | None:
    return _load(source, False) or (None if bullet.is_available() else _load(source, True))


def _load(source: Source, estimated: bool) -> PreparedObject | None:
    try:
        return PreparedObject.load(source.name, _path(source, estimated))
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        return None
