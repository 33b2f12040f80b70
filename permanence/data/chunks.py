"""HDF5's gzip chunks, made and read with ISA-L. It is several times faster than zlib, and workers can run it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import h5py
import numpy as np
from isal import isal_zlib

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Compressed:
    """One array of consecutive episodes. A chunk holds whole frames of one episode."""

    shape: tuple[int, ...]  # of one episode
    dtype: np.dtype
    chunk_frames: int
    episodes: list[list[bytes]]

    def __len__(self) -> int:
        return len(self.episodes)

    @property
    def nbytes(self) -> int:
        return sum(len(chunk) for chunks in self.episodes for chunk in chunks)


Batch = dict[str, np.ndarray | Compressed]


def compress_batch(episodes: Iterable[dict[str, np.ndarray]]) -> Batch:
    """Each episode is compressed before the next is made. Arrays with a few numbers per episode are only stacked."""
    compressed: dict[str, Compressed] = {}
    small: dict[str, list[np.ndarray]] = {}
    for episode in episodes:
        keys = list(episode)
        for key, array in episode.items():
            if array.ndim < 2:
                small.setdefault(key, []).append(array)
            else:
                rows = compressed.setdefault(key, Compressed(array.shape, array.dtype, _chunk_frames(array), []))
                rows.episodes.append(_chunks(array, rows.chunk_frames))
        del episode
    return {key: np.stack(small[key]) if key in small else compressed[key] for key in keys}


def stored_bytes(batch: Batch) -> int:
    return sum(rows.nbytes for rows in batch.values())


def _chunk_frames(array: np.ndarray) -> int:
    most = min(len(array), max(1, CHUNK_BYTES // array[0].nbytes))
    return next(count for count in range(most, 0, -1) if len(array) % count == 0)


def _chunks(array: np.ndarray, frames: int) -> list[bytes]:
    parts = (np.ascontiguousarray(array[at : at + frames]) for at in range(0, len(array), frames))
    return [isal_zlib.compress(part.data, 1) for part in parts]


class EpisodeReader:
    """Reads single episodes of one array: chunk by chunk if it is stored our way, and else through HDF5."""

    def __init__(self, array: h5py.Dataset) -> None:
        self._array, self._shape, self._dtype = array, array.shape[1:], array.dtype
        chunks: Sequence[int] = array.chunks or ()
        only_gzip = array.compression == "gzip" and array.id.get_create_plist().get_nfilters() == 1
        whole_frames = len(chunks) > 2 and chunks[0] == 1 and chunks[2:] == array.shape[2:]
        self._step = chunks[1] if only_gzip and whole_frames and array.shape[1] % chunks[1] == 0 else 0

    def __call__(self, index: int) -> np.ndarray:
        if not self._step:
            return np.asarray(self._array[index])
        out = np.empty(self._shape, self._dtype)
        for frame in range(0, len(out), self._step):
            part = out[frame : frame + self._step]
            try:
                unfiltered, chunk = self._array.id.read_direct_chunk((index, frame, *[0] * (out.ndim - 1)))
                inflater = isal_zlib.decompressobj()
                raw = inflater.decompress(chunk, part.nbytes + 1)
            except (RuntimeError, OSError, isal_zlib.error):  # type: ignore[misc]
                return self._array[index]  # HDF5 knows what a missing chunk means, and reports a damaged one
            if unfiltered or len(raw) != part.nbytes or not inflater.eof:
                return self._array[index]
            part[:] = np.frombuffer(raw, self._dtype).reshape(part.shape)
        return out
