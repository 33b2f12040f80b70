"""Mesh files to objects: a few one by one, and many in parallel, remembered so that the next start is quick."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from permanence.assets.objects import FEW_OBJECTS, SceneObject
from permanence.assets.sources import READING_VERSION, MeshFile, Source, mesh_source
from permanence.assets.store import if_lazily_prepared, lazily_prepared, prepared
from permanence.console import notice, progress
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import cache_folder, cache_root, fingerprint, write_text

FILES_WORTH_A_WORKER = 16


def inspect_files(files: Sequence[MeshFile]) -> tuple[list[Source], list[str]]:
    """The sound ones, and what is wrong with the others."""
    if len(files) <= FEW_OBJECTS:
        found = list(map(_inspect, files))
    else:
        recalled = list(map(_recall, files))
        new = [file for file, source in zip(files, recalled, strict=True) if not source]
        read = iter(_in_parallel("Reading", _inspect_and_remember, new, len(new) // FILES_WORTH_A_WORKER))
        found = [source or next(read) for source in recalled]
    return [one for one in found if isinstance(one, Source)], [one for one in found if isinstance(one, str)]


def prepare_all(sources: Sequence[Source]) -> list[SceneObject]:
    if len(sources) <= FEW_OBJECTS:
        return list(map(prepared, sources))
    cached = list(map(if_lazily_prepared, sources))
    new = [source for source, item in zip(sources, cached, strict=True) if not item]
    made = iter(_in_parallel("Preparing", lazily_prepared, new, len(new) // 2))
    return [item or next(made) for item in cached]


def _in_parallel(doing: str, job: Callable, items: list, useful_workers: int) -> list:
    if not items:
        return []
    notice(f"{doing} {len(items):,} objects (once)")
    results = []
    with progress(doing, len(items)) as update:
        for result in Engine().map(lambda: job, items, useful_workers):
            results.append(result)
            update(len(results))
    return results


def _inspect(file: MeshFile) -> Source | str:
    try:
        return mesh_source(file)
    except PermanenceError as error:
        return str(error)


def _inspect_and_remember(file: MeshFile) -> Source | str:
    if isinstance(source := _inspect(file), Source):
        paths = [str(path.absolute()) for path in source.files]
        record = [paths, _stamps(paths), source.content, source.remarks]
        write_text(cache_folder("meshes") / _record_name(file), json.dumps(record))
    return source


def _recall(file: MeshFile) -> Source | None:
    """Hashing a large set would take minutes, so a file counts as unchanged while its size and times are."""
    try:
        paths, stamps, content, remarks = json.loads((cache_root() / "meshes" / _record_name(file)).read_bytes())
        if stamps != _stamps(paths):
            return None
    except (OSError, ValueError):
        return None
    return Source(file.name, content, file.load, file.mass, tuple(map(Path, paths)), remarks=tuple(remarks))


def _record_name(file: MeshFile) -> str:
    return f"{fingerprint(READING_VERSION, str(file.path.absolute()), file.scale)}.json"


def _stamps(paths: list[str]) -> list[list[int]]:
    return [[status.st_size, status.st_mtime_ns, status.st_ctime_ns] for status in map(os.stat, paths)]
