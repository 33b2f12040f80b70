"""What a reader makes of a mesh file."""

from dataclasses import dataclass, field

import numpy as np

from permanence.assets.objects import Part

GREY = 170
MATERIAL_GREY = 102  # of faces that have a material or texture coordinates, but no colour
NO_TEXTURE = "has texture coordinates but names no texture or colour, so it is drawn grey"


@dataclass
class Reading:
    """`revised` keeps fingerprints true: a reader sets it wherever version 0.1 gave other parts for the same file.

    Where it stays unset, even the order of parts and faces is that version's, since prepared bytes depend on it.
    """

    parts: list[Part] = field(default_factory=list)
    file_from_part: list[np.ndarray] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # each continues a sentence that starts with the file's name
    revised: bool = False

    def add(self, part: Part, file_from_part: np.ndarray | None = None) -> None:
        self.parts.append(part)
        self.file_from_part.append(np.eye(4) if file_from_part is None else file_from_part)


def painted(vertices: np.ndarray, faces: np.ndarray, colours: np.ndarray | int) -> Part:
    """A part of one colour or grey level, or of a colour for each vertex."""
    return Part(vertices, faces, colours=np.broadcast_to(colours, (len(vertices), 3)).astype(np.uint8))


def levels(shares: np.ndarray) -> np.ndarray:
    return np.rint(255 * np.nan_to_num(shares).clip(0, 1))
