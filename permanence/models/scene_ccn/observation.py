"""What the networks make of each context frame."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.detector import Detection, tally
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.virtual_camera import crop, facing, project, sample

FRAMES_AT_ONCE = 32  # keeps the detector's activations in the processor's cache
FEWEST_PIXELS = 4.0
SURELY_BARE = 0.75
MASK_FLOOR = 0.2  # fainter pixels don't vote
STILL_CAMERA_METRES = 1e-3
PLACE_PROBES = 0.25 * torch.tensor([[0.0, 0, 0], [0, 1, 0], [0, -1, 0], [0.4, 0, 0], [-0.4, 0, 0]])  # in radii


class Observed(NamedTuple):
    images: Tensor  # (B, T, 3, S, S)
    intrinsics: Tensor
    map_from_camera: Tensor  # (B, T, 4, 4)
    ahead: Tensor  # (B, horizon, 4, 4): the cameras that are to come
    masks: Tensor  # (B, T, 1 + K, S, S), background first
    things: Tensor  # (B, T, S, S): the part of the background that is unknown things
    detection: Detection  # of (B, K, T)

    @property
    def times(self) -> Tensor:
        return torch.arange(1.0 - self.images.shape[1], 1.0, device=self.images.device)

    @property
    def camera_moves(self) -> Tensor:
        return self.map_from_camera[..., :3, 3].abs().amax(dim=(1, 2)) > STILL_CAMERA_METRES

    @property
    def camera_stays(self) -> Tensor:
        """Whether it neither moves nor turns in the future."""
        return torch.isclose(self.ahead, self.map_from_camera[:, -1:], atol=1e-5).flatten(1).all(dim=1)

    def episode(self, index: int) -> "Observed":
        rows = slice(index, index + 1)
        batched = {name: part[rows] for name, part in self._asdict().items() if name not in ("intrinsics", "detection")}
        return self._replace(**batched, detection=Detection(*(part[rows] for part in self.detection)))

    def in_units(self, scale: Tensor) -> "Observed":
        """With the cameras' places in units of `scale` (B,) metres."""
        past, ahead = self.map_from_camera.clone(), self.ahead.clone()
        for cameras in (past, ahead):
            cameras[..., :3, 3] /= scale[:, None, None]
        return self._replace(map_from_camera=past, ahead=ahead)


def to_map(map_from_camera: Tensor, points: Tensor) -> Tensor:
    """Points (B, K, T, 3), each in its own camera's frame."""
    return (map_from_camera[:, None, :, :3, :3] @ points[..., None])[..., 0] + map_from_camera[:, None, :, :3, 3]


def to_cameras(map_from_camera: Tensor, points: Tensor) -> Tensor:
    offsets = points - map_from_camera[:, None, :, :3, 3]
    return (offsets[..., None, :] @ map_from_camera[:, None, :, :3, :3])[..., 0, :]


def observe(
    networks: Networks, images: Tensor, intrinsics: Tensor, cameras: Tensor, earlier: Observed | None = None
) -> Observed:
    """Runs the detector on each frame. Frames that a twin shares with the `earlier` call are taken from it."""
    batch, length, objects = *images.shape[:2], len(networks.radii)
    if earlier is not None and earlier.images.shape == images.shape:
        new = (images != earlier.images).flatten(2).any(dim=2)
        masks, things = earlier.masks.clone(), earlier.things.clone()
        detection = Detection(*(part.clone() for part in earlier.detection))
    else:
        new = images.new_ones(batch, length, dtype=torch.bool)
        masks, things = (
            images.new_empty(batch, length, 1 + objects, *images.shape[3:]),
            torch.empty_like(images[:, :, 0]),
        )
        detection = Detection.blank(images, batch, objects, length)
    places = new.nonzero()
    for start in range(0, len(places), FRAMES_AT_ONCE):
        episode, frame = places[start : start + FRAMES_AT_ONCE].T
        logits, votes, thing_logits = networks.detector(images[episode, frame])
        masks[episode, frame] = shares = logits.softmax(dim=1)
        things[episode, frame] = shares[:, 0] * thing_logits.sigmoid()
        found = tally(functional.threshold(shares[:, 1:], MASK_FLOOR, 0.0), votes)
        for whole, part in zip(detection, found, strict=True):
            whole[episode, :, frame] = part
    return Observed(images, intrinsics, cameras[:, :length], cameras[:, length:], masks, things, detection)


def seen_empty(observed: Observed, places: Tensor, radii: Tensor) -> Tensor:
    """(B, K, T): how surely bare background shows at places (B, K, T, 3). Covered or out of frame, it doesn't."""
    centres = to_cameras(observed.map_from_camera, places)
    probes = centres[..., None, :] + radii[:, None, None, None] * PLACE_PROBES.to(centres.device)
    pixels = project(observed.intrinsics, probes).transpose(1, 2).flatten(0, 1).clamp(-2, observed.images.shape[-1] + 1)
    bare = sample((observed.masks[:, :, 0] - observed.things).flatten(0, 1)[:, None], pixels)[:, 0].amin(dim=-1)
    # A doubt is no evidence, or a long wait would add many of them up.
    return (
        ((bare - SURELY_BARE) / (1 - SURELY_BARE)).clamp(min=0).unflatten(0, observed.images.shape[:2]).transpose(1, 2)
    )


def describe(networks: Networks, observed: Observed, centres: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each column's view of its crops: pose latents in the map's frame, their deviations, and identity."""
    shape = centres.shape[:3]
    latents, deviations, identity = (
        centres.new_zeros(*shape, 3, 2),
        centres.new_ones(*shape, 1, 2),
        centres.new_zeros(shape),
    )
    for item in range(shape[1]):
        episode, frame = (observed.detection.area[:, item] >= FEWEST_PIXELS).nonzero().T
        if len(episode):
            where = episode, item, frame
            images = torch.cat([observed.images[episode, frame], observed.masks[episode, frame, item + 1, None]], dim=1)
            pose, logit = networks.column(item).encode(
                crop(images, observed.intrinsics, centres[where], networks.radii[item])
            )
            latents[where] = observed.map_from_camera[episode, frame, :3, :3] @ facing(centres[where]) @ pose.mean
            deviations[where], identity[where] = pose.deviation, logit.sigmoid()
    return latents, deviations, identity
