"""Asset sets by name."""

import unicodedata
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from permanence import limits
from permanence.assets import folders, standins, ycb
from permanence.assets.meshes import load_parts
from permanence.assets.objects import AssetSet
from permanence.assets.sources import Source, mesh_source, say_once
from permanence.assets.store import prepared
from permanence.errors import PermanenceError, unknown
from permanence.files import fingerprint

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
STANDIN_NOTICE = "These are the built-in stand-ins. For the real YCB scans add --assets ycb (a one-time download)."
TABLE = Source("the table", "table", standins.build_table)


def load_assets(
    assets: str | Path = "builtin", names: Sequence[str] = (), unit: str | None = None, table: bool = False
) -> AssetSet:
    """`assets` is "builtin", "ycb" or a folder. `names` picks objects; none means the set's usual ones."""
    if unit is not None and unit not in UNITS:
        raise unknown("unit", unit, UNITS)
    if assets == "builtin":
        recipes = standins.standin_recipes()
        sources = [
            Source(name, recipes[name], partial(standins.build_standin, recipes[name]), recipes[name]["mass"])
            for name in _pick(names, list(recipes), "built-in object")
        ]
    elif assets == "ycb":
        sources = [_scan(ycb.full_name(name)) for name in names or ycb.manifest()["benchmark"]]
    elif (folder := Path(assets).expanduser()).is_dir():
        sources, assets = _folder(folder, names, unit), folder.resolve()
    else:
        raise unknown("asset set", str(assets), ["builtin", "ycb"], ", or a folder of meshes")
    if len({source.name for source in sources}) < len(sources):
        raise PermanenceError(f"The objects {', '.join(names)} name one object twice. Name each once.")
    objects = tuple(map(prepared, sources))
    identity = fingerprint([(item.name, item.path.stem) for item in objects])
    return AssetSet(str(assets), identity, objects, prepared(TABLE) if table else None)


def _pick(names: Sequence[str], known: list[str], kind: str) -> list[str]:
    names = [unicodedata.normalize("NFC", name) for name in names]
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)
    return names or known


def _scan(name: str) -> Source:
    mesh = ycb.scan_path(name)
    return mesh_source(name, mesh, partial(ycb.load_scan, name, mesh), ycb.mass(name))


def _folder(folder: Path, names: Sequence[str], unit: str | None) -> list[Source]:
    """Every mesh is tried, so that one run names all the bad ones."""
    contents, sources, faults = folders.survey(folder), [], []
    names = _pick(names, list(contents.candidates), f"object of {folder}:")
    limits.require_within(f"The number of objects taken from {folder}", len(names), 1, limits.MAX_OBJECTS)
    for name in names:
        try:
            mesh = folders.choose(name, contents.candidates[name])
            scale = UNITS[unit or folders.default_unit(mesh)]
            sources.append(mesh_source(name, mesh, partial(load_parts, mesh, scale), ycb.mass(name), scale))
        except PermanenceError as error:
            faults.append(str(error))
    in_use = {parent for source in sources for file in source.files for parent in file.resolve().parents}
    if skipped := folders.describe_skipped([path for path in contents.skipped if path.resolve() not in in_use]):
        say_once(f"Skipping parts of {folder}. {skipped}")
    if faults := list(dict.fromkeys(faults)):
        heading = [f"{folder} has {len(faults)} objects that cannot be used:"] * (len(faults) > 1)
        raise PermanenceError("\n  ".join(heading + faults))
    return sources
