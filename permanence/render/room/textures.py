"""A room's textures in one array, each made or read when it is first needed.

A texture is a sheet of rows, with its mips side by side. Each mip repeats its first row and column after its last.
"""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from permanence.errors import PermanenceError
from permanence.geometry.room import Finish
from permanence.limits import MAX_ROOM_TEXTURE_PIXELS, MAX_ROOM_TEXTURES
from permanence.render.room import surfaces, walls
from permanence.render.room.surfaces import SIDE, Painter

LEVELS = 9
STRIDE = 2 * SIDE + 16
SHEET = STRIDE * (SIDE + 1)
KINDS: dict[str, tuple[Painter, int]] = {
    "plain": (surfaces.plain, 1),
    "wood": (surfaces.wood, 14),
    "tile": (surfaces.tile, 6),
    "cloth": (surfaces.cloth, 7),
    "plaster": (surfaces.plaster, 6),
    "wall": (walls.wall, 18),
}
GENERATED = [(kind, variant) for kind, (_, count) in KINDS.items() for variant in range(count)]
SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")


class Textures:
    def __init__(self, folder: str) -> None:
        self._files = images_in(folder) if folder else []
        self.texels = np.zeros(len(self._files or GENERATED) * SHEET, np.int32)  # unwritten pages take no memory
        self._rows: dict[int, int] = {}

    def sheet(self, finish: Finish) -> tuple[int, int]:
        """Its first texel, and how many rows its finest mip has."""
        if self._files:
            index = int(finish.pick * len(self._files))
        else:
            index = GENERATED.index((finish.kind, int(finish.pick * KINDS[finish.kind][1])))
        if index not in self._rows:
            self._rows[index] = self._fill(index, _read(self._files[index]) if self._files else _generate(index))
        return index * SHEET, self._rows[index]

    def image(self, finish: Finish) -> np.ndarray:
        """(rows, 512, 3), from the bottom row."""
        first, rows = self.sheet(finish)
        return self.texels[first : first + SHEET].view(np.uint8).reshape(-1, STRIDE, 4)[:rows, :SIDE, :3]

    def _fill(self, index: int, image: np.ndarray) -> int:
        sheet, rows = self.texels[index * SHEET :][:SHEET].view(np.uint8).reshape(-1, STRIDE, 4), len(image)
        image = image.astype(np.float32).clip(0, 255)
        for level in range(LEVELS):
            wrapped = np.pad((image + 0.5).astype(np.uint8), ((0, 1), (0, 1), (0, 0)), "wrap")
            sheet[: len(wrapped), 2 * SIDE - (2 * SIDE >> level) + level :][:, : wrapped.shape[1], :3] = wrapped
            image = image[::2] + image[1::2]
            image = (image[:, ::2] + image[:, 1::2]) / 4
        return rows


@lru_cache(maxsize=2)
def textures_of(folder: str) -> Textures:
    return Textures(folder)


def images_in(folder: str) -> list[Path]:
    if not (path := Path(folder).expanduser()).is_dir():
        raise PermanenceError(f"scenery.textures must be a folder of images, and {folder} is not a folder.")
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in SUFFIXES and file.name[0] != ".")
    if not 1 <= len(files) <= MAX_ROOM_TEXTURES:
        raise PermanenceError(
            f"scenery.textures needs 1 to {MAX_ROOM_TEXTURES} images ({', '.join(SUFFIXES)}), and {folder} has "
            f"{len(files):,}."
        )
    return files


def identity_of(folder: str) -> str:
    """Reads every image, so that a bad one is refused before any work. The same pictures give the same answer."""
    digest = hashlib.sha256()
    for file in images_in(folder):
        digest.update(_read(file).tobytes())
    textures_of.cache_clear()
    return digest.hexdigest()


def _generate(index: int) -> np.ndarray:
    kind, variant = GENERATED[index]
    return KINDS[kind][0](np.random.default_rng([list(KINDS).index(kind), variant]), variant)


def _read(file: Path) -> np.ndarray:
    try:
        with Image.open(file) as image:
            if image.width * image.height > MAX_ROOM_TEXTURE_PIXELS:
                raise ValueError(f"it has more than {MAX_ROOM_TEXTURE_PIXELS:,} pixels")
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return np.asarray(upright.convert("RGB").resize((SIDE, SIDE), Image.Resampling.LANCZOS))[::-1]
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise PermanenceError(f"Can't use {file} as a texture: {error}") from error
