"""A reference for the suites with containers, which shows that their pixels hold the answer. Nothing in it is learned.

It follows each container by its bright mark, and takes an object to be whatever the last frame does not explain.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from permanence.models.interface import Context
from permanence.models.tracker_vision import Vision, vision_for

SIZE = 64
HISTOGRAM_BINS = 4
AT_REST_PIXELS = 0.75


@dataclass(frozen=True)
class Sighting:
    """What one context shows."""

    tracks: np.ndarray  # (T, containers, 2) columns and rows
    vision: Vision

    def places(self, frame: int) -> np.ndarray:
        """Each container's place, from the left."""
        return self.tracks[frame, :, 0].argsort().argsort()

    def objects(self, image: np.ndarray, frame: int) -> list[np.ndarray]:
        """For each place, the mask of the unknown colours that are nearest to it."""
        columns = np.sort(self.tracks[frame, :, 0])
        nearest = np.abs(np.arange(SIZE)[:, None] - columns).argmin(axis=1)
        unknown = self.vision.objects(image)
        return [unknown & (nearest == place) for place in range(len(columns))]


class Tracker:
    input_size = (SIZE, SIZE)
    square_only = True
    supervision = "none: written for these containers"

    def destinations(self, seen: Sighting) -> np.ndarray:
        """For each place, where what began there is now."""
        return _moves(seen, 0)

    def surprise(self, context: Context, future: np.ndarray) -> np.ndarray:
        """How far the colours that end in each place are from those that it expects there."""
        surprises = []
        for frames, last in zip(context.frames, future[:, -1], strict=True):
            seen = _watch(frames.tobytes())
            began, ended = (
                np.array([_colours(image[mask]) for mask in seen.objects(image, frame)])
                for image, frame in ((frames[0], 0), (last, -1))
            )
            began, ended = (counts / max(counts.sum(), 1) for counts in (began, ended[self.destinations(seen)]))
            surprises.append(np.abs(began - ended).sum() + np.abs((began - ended).sum(axis=1)).sum())
        return np.array(surprises)


class LastSeen(Tracker):
    """Expects each object in the place where it was last seen."""

    def destinations(self, seen: Sighting) -> np.ndarray:
        return np.arange(seen.tracks.shape[1])


class LastSwap(Tracker):
    """Follows the last swap, and ignores those before it."""

    def destinations(self, seen: Sighting) -> np.ndarray:
        shuffling = np.ptp(seen.tracks[..., 1], axis=1) > AT_REST_PIXELS
        starts = np.flatnonzero(~shuffling[:-1] & shuffling[1:])
        return _moves(seen, starts[-1] if len(starts) else -1)


def _moves(seen: Sighting, since: int) -> np.ndarray:
    return seen.places(-1)[seen.places(since).argsort()]


def _colours(pixels: np.ndarray) -> np.ndarray:
    bins = np.ravel_multi_index(tuple(pixels.T // (256 // HISTOGRAM_BINS)), (HISTOGRAM_BINS,) * 3)
    return np.bincount(bins, minlength=HISTOGRAM_BINS**3)


@lru_cache(maxsize=64)
def _watch(content: bytes) -> Sighting:
    """Containers are followed backwards, since the last frame shows them and nothing else."""
    frames = np.frombuffer(content, np.uint8).reshape(-1, SIZE, SIZE, 3)
    vision = vision_for(frames)
    marked = vision.marks(frames).astype(np.uint8)

    centres, areas = _blobs(marked[-1])
    usual = areas.max(initial=0)
    tracks = np.tile(centres[areas > usual / 2] if usual else np.zeros((1, 2)), (len(frames), 1, 1))
    for frame in reversed(range(len(frames) - 1)):
        centres, areas = _blobs(marked[frame])
        centres, tracks[frame] = centres[areas > usual / 4], tracks[frame + 1]
        expected = 2 * tracks[frame + 1] - tracks[min(frame + 2, len(frames) - 1)]
        containers, blobs = linear_sum_assignment(np.square(expected[:, None] - centres).sum(axis=2))
        tracks[frame, containers] = centres[blobs]
    return Sighting(tracks, vision)


def _blobs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, _, statistics, centres = cv2.connectedComponentsWithStats(mask, connectivity=4)
    return centres[1:], statistics[1:, cv2.CC_STAT_AREA]
