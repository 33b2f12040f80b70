"""The size of a frame, as users write it and as it is shown."""

import re
from numbers import Integral

from permanence.errors import PermanenceError

Size = int | str | tuple[int, int]  # a side, "448x256", or (width, height)
SIDE = r"\s*([+-]?[0-9]{1,9})\s*"


def parse_size(size: Size) -> int | tuple[int, int]:
    """One number for a square, and else (width, height)."""
    sides: list[object] = list(size) if isinstance(size, tuple | list) else [size, size]
    if isinstance(size, str) and (match := re.fullmatch(f"{SIDE}(?:[xX×]{SIDE})?", size)):
        sides = [int(side) for side in match.groups(match[1])]
    match sides:
        case [Integral() as width, Integral() as height]:
            return int(height) if width == height else (int(width), int(height))
    raise PermanenceError(f"--size is a side in pixels, such as 256, or width x height, such as 448x256, not {size!r}.")


def size_label(height: int, width: int | None) -> int | str:
    """What `--size` takes for such frames."""
    return height if width in (None, height) else f"{width}x{height}"
