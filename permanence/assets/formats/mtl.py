"""The materials of an OBJ file."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from permanence.assets.formats.lookup import find, locate, read_text, statements

OPTION = re.compile(
    r"-(o|s|t|mm|bm|boost|texres|blendu|blendv|cc|clamp|imfchan|type|colorspace)"
    r"(\s+\S+(?:\s+[-+]?[\d.]+(?:[eE][-+]?\d+)?(?=\s)){0,2})\s+"
)


@dataclass
class Material:
    name: str
    library: str = ""  # as the OBJ file spells it
    colour: list[str] = field(default_factory=list)
    texture: Path | None = None
    texture_statement: str = ""
    options: dict[str, list[str]] = field(default_factory=dict)  # of the texture, such as {"s": ["2", "2"]}
    other_maps: list[str] = field(default_factory=list)


def read_materials(mesh: Path, text: str) -> tuple[list[Material], list[Path]]:
    """The materials in every library that the text names, and the files that they come from."""
    if texture := _mujoco_texture(mesh):
        names = dict.fromkeys(statements(text, "usemtl") or [""])
        return [Material(name, texture=texture) for name in names], [texture]
    names = dict.fromkeys(name for statement in statements(text, "mtllib") for name in _names(statement, mesh))
    libraries = {name: find(name, mesh, "material file") for name in names}
    materials = [material for name, path in libraries.items() for material in _read_library(name, path)]
    textures = {(item.texture_statement, item.texture): item.texture for item in materials if item.texture}
    return materials, [*libraries.values(), *textures.values()]


def _mujoco_texture(mesh: Path) -> Path | None:
    """mujoco_scanned_objects leaves out the material file, and names the texture in model.xml."""
    texture = mesh.with_name("texture.png")
    fits = mesh.name == "model.obj" and mesh.with_suffix(".xml").is_file() and texture.is_file()
    return texture if fits and not any(mesh.parent.glob("*.mtl")) else None


def _names(statement: str, mesh: Path) -> list[str]:
    """Spaces part several files, unless they are in one file's name."""
    names = shlex.split(statement.split(" #")[0].replace("\\", "/")) if statement.count('"') > 2 else statement.split()
    several = all(name.lower().endswith(".mtl") for name in names) and not locate(statement, mesh)
    return names if several else [statement]


def _read_library(name: str, path: Path) -> list[Material]:
    materials: list[Material] = []
    for line in read_text(path).splitlines():
        keyword, *words = line.split() or [""]
        keyword = keyword.lower()
        if keyword == "newmtl":
            materials.append(Material(" ".join(words), name))
        elif not (materials and words):
            continue
        elif keyword == "kd":
            materials[-1].colour = line.split("#")[0].split()[1:]
        elif keyword == "map_kd":
            material = materials[-1]
            material.texture_statement = rest = line.split(None, 1)[1].strip()
            while option := OPTION.match(rest):
                material.options[option[1]], rest = option[2].split(), rest[option.end() :]
            material.texture = find(rest, path, "texture")
        elif keyword.startswith("map_"):
            materials[-1].other_maps.append(line.split()[0])
    return materials
