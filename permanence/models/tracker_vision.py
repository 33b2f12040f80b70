"""Which pixels `tracker` takes for the containers' marks, and which for objects."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_dilation, grey_closing, maximum_filter1d

FLAT_LEVELS = 3  # how far a flat backdrop's pixels usually are from its colour, once noise is averaged out
BACKGROUND_LEVELS = 24  # the distance within which a colour is the background's
MARK_SHARE, MARK_TOLERANCE = 0.03, 0.35  # of the foreground's pixels, and of the mark's brightness
PALETTE_STEP = 16

WIDEST_MARK = 15  # pixels
RIM_GREEN, DARKEST_MARK, MARK_DIMMING = 10, 110, 0.75  # levels, levels, and a share of the usual brightness
SHADE = (0.35, 1.2)  # what shadows, coming or going, do to a colour
SAME_LEVELS, NEAR_ROWS = 14, 10


@dataclass(frozen=True)
class FlatVision:
    """Before a backdrop of one colour, containers may look like anything, as long as their marks are brightest."""

    last: np.ndarray  # the context's last frame, which shows the containers and no object

    def marks(self, frames: np.ndarray) -> np.ndarray:
        background = np.median(self.last[0], axis=0)
        front = self.last[_distances(self.last, background) > BACKGROUND_LEVELS**2]
        brightest = front[np.argsort(-front.min(axis=1).astype(int))[: 1 + int(MARK_SHARE * len(front))]]
        mark = np.median(brightest, axis=0) if len(front) else background
        return _distances(frames, mark) < np.minimum(_distances(frames, background), MARK_TOLERANCE**2 * mark @ mark)

    def objects(self, image: np.ndarray) -> np.ndarray:
        """The colours that the last frame lacks."""
        palette = np.zeros((256 // PALETTE_STEP,) * 3, bool)
        palette[tuple((self.last // PALETTE_STEP).reshape(-1, 3).T)] = True
        return ~binary_dilation(palette, np.ones((3, 3, 3)))[tuple((image // PALETTE_STEP).transpose(2, 0, 1))]


@dataclass(frozen=True)
class RoomVision:
    """A room has every colour and whiter things than marks, so this relies on the containers' green."""

    last: np.ndarray

    def marks(self, frames: np.ndarray) -> np.ndarray:
        """White that has green on all four sides. A rim may be thinner than a pixel, and then only tints it."""
        tint, whiteness = frames[..., 1].astype(np.int16) - frames[..., 0], frames.min(axis=3)
        around = np.minimum(grey_closing(tint, (1, WIDEST_MARK, 1)), grey_closing(tint, (1, 1, WIDEST_MARK)))
        beside_green = maximum_filter1d(_green(frames), WIDEST_MARK, axis=1)
        framed = (around > RIM_GREEN) & (around > tint + RIM_GREEN) & beside_green & (whiteness > DARKEST_MARK)
        if not framed[-1].any():
            return np.zeros_like(framed)
        return framed & (whiteness > MARK_DIMMING * np.quantile(whiteness[-1][framed[-1]], 0.9))

    def objects(self, image: np.ndarray) -> np.ndarray:
        """What has changed since the last frame, into no container and no shade of the room at about that height."""
        room = ~_containers(self.last)
        changed = (_distances(image, self.last) > SAME_LEVELS**2) & ~_containers(image)
        for row in np.flatnonzero(changed.any(axis=1)):
            rows = slice(max(row - NEAR_ROWS, 0), row + NEAR_ROWS + 1)
            known, colours = self.last[rows][room[rows]] + np.float32(0.5), image[row, changed[row]].astype(np.float32)
            products, squares = colours @ known.T, np.square(known).sum(axis=1)
            shades = (products / squares).clip(*SHADE)
            gaps = np.square(colours).sum(axis=1)[:, None] + shades * (shades * squares - 2 * products)
            changed[row, changed[row]] = gaps.min(axis=1, initial=np.inf) > SAME_LEVELS**2
        return changed


Vision = FlatVision | RoomVision


def vision_for(frames: np.ndarray) -> Vision:
    """Flat if the top and bottom rows have one colour, or if there are no green containers to go by."""
    edges = np.median(frames[:, [0, -1]], axis=0)
    flat = np.median(_distances(edges, np.median(edges[0], axis=0)), axis=1).max() <= FLAT_LEVELS**2
    room = RoomVision(frames[-1])
    return FlatVision(frames[-1]) if flat or not room.marks(frames[-1:]).any() else room


def _green(images: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(images.astype(np.float32), -1, 0)
    return (green > 1.8 * red + 4) & (green > 1.3 * blue + 4)


def _containers(image: np.ndarray) -> np.ndarray:
    """With their marks and their blurred outlines."""
    marks = RoomVision(image).marks(image[None])[0]
    return cv2.dilate((_green(image) | marks).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _distances(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    offsets = pixels - colour.astype(np.float32)
    return np.einsum("...c,...c->...", offsets, offsets)
