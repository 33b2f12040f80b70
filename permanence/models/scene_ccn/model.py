"""Scene CCN behind the benchmark's interface. Once trained, it gets only pixels and actions."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from permanence.geometry.poses import actions_between, follow_actions, invert
from permanence.models.interface import Context, DataInfo
from permanence.models.scene_ccn.backdrop import backdrop
from permanence.models.scene_ccn.belief import Map
from permanence.models.scene_ccn.detector import SIZE
from permanence.models.scene_ccn.imagination import imagine, keep_unchanged
from permanence.models.scene_ccn.mapping import build_map, build_published_map
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import Observed, observe
from permanence.models.trainable import Trainable

CLOSE_SIZE = 2 * SIZE  # the most that it looks at, and that it draws
SMALL_PIXELS, GLANCES = 140, 6  # of an object at the trained size, and how many frames are searched for a larger one


class SceneCCN(Trainable):
    family = "scene_ccn"
    training_data = "views"
    mixed_precision = False  # bfloat16 is too coarse for pixel coordinates
    parts_per_object = True
    square_only = True
    keeps_unchanged = True

    def __init__(self, data: DataInfo, width: int = 8, things: bool = False) -> None:
        super().__init__(data)
        self.networks = Networks(len(data.object_names), width, things)
        self._latest: tuple[bytes, Observed, Map] | None = None

    @classmethod
    def from_weights(cls, weights: Path | None, data: DataInfo, device: str, **options: Any) -> Any:
        model = super().from_weights(weights, data, device, **options)
        if min(data.shape) > CLOSE_SIZE:  # it would only shrink them, so they need not be drawn that large
            model.input_size = CLOSE_SIZE, CLOSE_SIZE
        return model

    def loss(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        self._latest = None
        return self.networks.loss(batch)

    def predict(self, context: Context) -> Tensor:
        return torch.cat([self._imagine(part) for part in _parts(context)])

    def locate(self, context: Context) -> dict[str, Tensor]:
        worlds = [self.believe(part)[1] for part in _parts(context)]
        positions = [
            torch.where(world.presence[..., None] > 0.5, world.scale[:, None, None] * world.track.position, torch.nan)
            for world in worlds
        ]
        return dict(zip(self.data.object_names, torch.cat(positions).unbind(1), strict=True))

    @torch.no_grad()
    def believe(self, context: Context) -> tuple[Observed, Map]:
        """What the networks see in a context, with its cameras in the map's unit, and the map.

        The last one is kept, because `predict` and `locate` are asked about the same context.
        """
        key = hashlib.sha1(b"".join(part.tobytes() for part in (context.frames, context.actions, context.intrinsics)))
        if self._latest is None or self._latest[0] != key.digest():
            size, earlier = self._size_to_look_at(context), self._latest[1] if self._latest else None
            images, intrinsics = self._images(context.frames, size), self._intrinsics(context, size)
            observed = observe(self.networks, images, intrinsics, self._cameras(context), earlier)
            world = self._map(observed)
            self._latest = key.digest(), observed.in_units(world.scale), world
        return self._latest[1:]

    def sample_images(self, batch: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """For TensorBoard: view pairs, and each first view's map drawn from both cameras."""
        _, subject = np.unique(batch["pair"], return_index=True)
        first, second = batch["camera_from_upright"][subject].swapaxes(0, 1)
        actions = np.stack([actions_between(np.stack([np.eye(4), step, np.eye(4)])) for step in first @ invert(second)])
        context = Context(batch["rgb"][:, :1], actions, batch["intrinsics"], 2, np.arange(len(subject)))
        return batch["rgb"][:, ::-1] / 255, self.predict(context).cpu().numpy()

    @torch.no_grad()
    def _imagine(self, context: Context) -> Tensor:
        observed, world = self.believe(context)
        size = min(context.frames.shape[2], CLOSE_SIZE)
        cameras, intrinsics = observed.ahead, self._intrinsics(context, size)
        behind = backdrop(self.networks, observed, world, intrinsics, size)
        views = imagine(self.networks, world, cameras, intrinsics, behind)
        if self.keeps_unchanged and (stays := observed.camera_stays).any():
            views[stays] = keep_unchanged(self.networks, observed, world, intrinsics, behind, views)[stays]
        return views.clamp_(0, 1)

    def _map(self, observed: Observed) -> Map:
        return build_map(self.networks, observed)

    def _size_to_look_at(self, context: Context) -> int:
        """The size that it was trained at, or twice that if every object looks small and the frames have the detail."""
        length, size = context.frames.shape[1:3]
        if size < CLOSE_SIZE:
            return SIZE
        glances = self._images(context.frames[:, :: 1 + length // GLANCES], SIZE).flatten(0, 1)
        sure = self.networks.detector(glances)[0].softmax(dim=1)[:, 1:] > 0.9
        return CLOSE_SIZE if sure.sum(dim=(2, 3)).max() < SMALL_PIXELS else SIZE

    def _images(self, frames: np.ndarray, size: int) -> Tensor:
        images = self._tensor(frames).permute(0, 1, 4, 2, 3) / 255
        if images.shape[-1] == size:
            return images
        resized = functional.interpolate(images.flatten(0, 1), size, mode="bilinear", antialias=True)
        return resized.unflatten(0, frames.shape[:2])

    def _intrinsics(self, context: Context, size: int) -> Tensor:
        intrinsics, zoom = self._tensor(context.intrinsics), size / context.frames.shape[2]
        intrinsics[:2] *= zoom
        intrinsics[:2, 2] += (zoom - 1) / 2
        return intrinsics

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.networks.radii.device, dtype=torch.float32)

    def _cameras(self, context: Context) -> Tensor:
        """Every camera, past and future, in the frame of the last context camera."""
        first_from_camera = follow_actions(context.actions)
        return self._tensor(invert(first_from_camera[:, context.frames.shape[1] - 1, None]) @ first_from_camera)


class PaperSceneCCN(SceneCCN):
    """The same networks under the published map."""

    keeps_unchanged = False

    def _map(self, observed: Observed) -> Map:
        return build_published_map(self.networks, observed)

    def _size_to_look_at(self, context: Context) -> int:
        return SIZE


def _parts(context: Context) -> list[Context]:
    """Episodes with large frames go one by one, since each is looked at in the size that suits it."""
    if context.frames.shape[2] < CLOSE_SIZE:
        return [context]
    episodes = zip(context.frames, context.actions, strict=True)
    return [replace(context, frames=frames[None], actions=actions[None]) for frames, actions in episodes]
