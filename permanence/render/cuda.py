"""The GPU renderer: batches of scenes, drawn straight into torch tensors."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np
import torch
from numba import config, cuda

from permanence.assets.objects import AssetSet
from permanence.errors import PermanenceError
from permanence.geometry.camera import Pinhole
from permanence.geometry.scene import Scene
from permanence.render.frames import Frames
from permanence.render.pack import MeshPack, pack_colour, pack_lights, pack_poses, sample_offsets
from permanence.render.shading import SAMPLES, VIEW_FLOATS
from permanence.render.shelf import Shelf

THREADS = 256
SAMPLES_AT_ONCE = 1 << 25  # 256 MB of keys, which is 1,024 frames at 64×64
SIMULATED = bool(config.ENABLE_CUDASIM)


class CudaRenderer:
    """Draws on torch's current CUDA stream, and on the device that was current when it was made."""

    def __init__(self, assets: AssetSet, camera: Pinhole) -> None:
        self.device = _device()
        self.assets, self.shape, self._focal = assets, camera.shape, np.float32(camera.focal)
        self._keys = self._zeros(torch.int64, 1, *camera.shape, SAMPLES)
        cuda.select_device(self.device.index or 0)
        self._shelf = Shelf(assets, camera.focal)
        self._uploaded: MeshPack | None = None
        self._samples = tuple(map(_keep_on_device, sample_offsets(camera.shape)))

    def draw_batch(self, scenes: Sequence[Scene]) -> dict[str, torch.Tensor]:
        """The fields of `Frames` as (B, T, ...) tensors on the GPU. `depth` and `amodal` are int32."""
        if len({(scene.object_pose.shape, scene.table_yaw is None) for scene in scenes}) != 1:
            raise PermanenceError("A batch needs one or more scenes, with equally many frames and slots.")
        frames, slots = scenes[0].object_pose.shape[:2]
        items, poses = zip(*(pack_poses(self.assets, scene) for scene in scenes), strict=True)
        all_poses = np.concatenate(poses)
        places = self._shelf.places(np.repeat(items, frames, axis=0), all_poses)
        if self._uploaded is not self._shelf.pack:
            self._uploaded, self._pack = self._shelf.pack, MeshPack(*map(_keep_on_device, self._shelf.pack))
        inputs = [
            torch.from_numpy(array).to(self.device)
            for array in (
                places,
                all_poses,
                np.concatenate([pack_lights(scene) for scene in scenes]),
                np.repeat([pack_colour(scene.background) for scene in scenes], frames),
            )
        ]
        total, image = len(scenes) * frames, self.shape
        out = [
            self._zeros(torch.uint8, total, *image, 3),
            *(self._zeros(kind, total, *image) for kind in (torch.int32, torch.uint8, torch.int32)),
            *(self._zeros(torch.int32, total, slots) for _ in range(2)),
        ]
        step = min(total, max(1, SAMPLES_AT_ONCE // (SAMPLES * math.prod(image))))
        if len(self._keys) < step:
            self._keys = self._zeros(torch.int64, step, *image, SAMPLES)
        for start in range(0, total, step):
            self._launch(*([tensor[start : start + step] for tensor in group] for group in (inputs, out)))
        return {
            field.name: tensor.unflatten(0, (-1, frames)) for field, tensor in zip(fields(Frames), out, strict=True)
        }

    def draw(self, scene: Scene) -> Frames:
        arrays = {name: tensor[0].cpu().numpy() for name, tensor in self.draw_batch([scene]).items()}
        return Frames(**arrays | {name: arrays[name].astype(np.uint16) for name in ("depth", "amodal")})

    def redraw(self, edited: Scene, slot: int, scene: Scene, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        drawn = self.draw(edited)
        return drawn.rgb, drawn.segmentation

    def _launch(self, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> None:
        from permanence.render import cuda_kernels as kernels

        frames, instances = inputs[0].shape
        scratch = (
            self._zeros(torch.int64, frames, instances),
            self._zeros(torch.float32, frames * instances, VIEW_FLOATS),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Grid size")  # numba's remark on small batches
            items, poses, lights, backgrounds, levels, views, keys = map(_view, (*inputs, *scratch, self._keys))
            pack, samples, focal, out = self._pack, self._samples, self._focal, tuple(map(_view, outputs))
            kernels.describe[_shape(frames * instances)](pack, items, poses, lights, focal, levels, views)
            kernels.cover[_shape(frames * instances * THREADS)](
                pack, samples, levels, poses, focal, keys, out[3], out[4].shape[1]
            )
            kernels.resolve[_shape(outputs[1].numel())](pack, samples, levels, views, lights, backgrounds, keys, out)

    def _zeros(self, kind: torch.dtype, *shape: int) -> torch.Tensor:
        return torch.zeros(shape, dtype=kind, device=self.device)


def _device() -> torch.device:
    if SIMULATED:
        return torch.device("cpu")
    return torch.device("cuda", torch.cuda.current_device())


def _keep_on_device(array: np.ndarray) -> Any:
    return array if SIMULATED else cuda.to_device(array)


def _view(tensor: torch.Tensor) -> Any:
    """The tensor's own memory, as a kernel's argument."""
    return tensor.numpy() if SIMULATED else cuda.as_cuda_array(tensor, sync=False)


def _shape(threads: int) -> tuple[Any, ...]:
    """Blocks, threads per block and the stream. The simulator spends a Python thread on each, so it gets few."""
    if SIMULATED:
        return 2, 3
    stream = torch.cuda.current_stream().cuda_stream
    return -(-threads // THREADS), THREADS, cuda.external_stream(stream) if stream else 0
