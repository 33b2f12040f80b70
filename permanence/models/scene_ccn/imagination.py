"""Imagining a view: each mapped object, decoded from its transitioned latent and pasted on the backdrop."""

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.backdrop import Backdrop
from permanence.models.scene_ccn.belief import Map
from permanence.models.scene_ccn.column import latent_of
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import Observed, to_cameras
from permanence.models.scene_ccn.virtual_camera import facing

MOVING_METRES = 1e-4  # a frame
GUESSES = (-1, 0, 1)  # deviations. A moving object's speed in depth is never sure, so it is drawn as the mean of three.
SAME_COLOUR = 0.1  # two drawings of a pixel that differ by less are mostly of one thing


def imagine(networks: Networks, world: Map, cameras: Tensor, intrinsics: Tensor, behind: Backdrop) -> Tensor:
    """(B, T, S, S, 3) views from cameras (B, T, 4, 4) at times 1 to T."""
    times = torch.arange(1.0, cameras.shape[1] + 1, device=cameras.device)
    if not _moving(world).any():
        return _pasted(networks, world, cameras, times, intrinsics, behind)
    futures = [world._replace(track=world.track.shifted(guess)) for guess in GUESSES]
    drawn = [_pasted(networks, future, cameras, times, intrinsics, behind) for future in futures]
    return torch.stack(drawn).mean(dim=0)


def keep_unchanged(
    networks: Networks, observed: Observed, world: Map, intrinsics: Tensor, behind: Backdrop, views: Tensor
) -> Tensor:
    """For a camera that stays: a standing object keeps its last pixels, wherever its drawing doesn't change.

    They are sharper than the decoder's, and right even for a sliver that the map missed.
    """
    standing = (observed.masks[:, -1, 1:] * ~_moving(world)[..., None, None]).sum(dim=1, keepdim=True)
    objects = functional.max_pool2d(standing, 3, stride=1, padding=1)
    seen = functional.interpolate(torch.cat([observed.images[:, -1], objects], dim=1), views.shape[2], mode="bilinear")
    last, shown = seen.permute(0, 2, 3, 1)[:, None].split(3, dim=-1)
    at_once = Backdrop(*(part[:, :1] for part in behind))
    now = _pasted(networks, world, observed.map_from_camera[:, -1:], observed.times[-1:], intrinsics, at_once)
    unchanged = (-((views - now) / SAME_COLOUR).square().sum(dim=-1, keepdim=True)).exp()
    return views + shown * unchanged * (last - now)


def _moving(world: Map) -> Tensor:
    return (world.track.velocity.norm(dim=-1) > MOVING_METRES) & (world.presence > 0.5)


def _pasted(
    networks: Networks, world: Map, cameras: Tensor, times: Tensor, intrinsics: Tensor, behind: Backdrop
) -> Tensor:
    """The backdrop's frames with the map's objects on them, farthest first."""
    frames = behind.frames.clone(memory_format=torch.contiguous_format)
    horizon, size = frames.shape[1:3]
    centres = to_cameras(cameras, world.track.at(times))
    drawn = (world.presence[..., None] > 0.5) & (centres[..., 2] > networks.radii[:, None])
    order = torch.where(drawn, centres.norm(dim=-1), 0).argsort(dim=1, descending=True).argsort(dim=1)
    pieces = []
    for item in drawn.any(dim=2).any(dim=0).nonzero()[:, 0].tolist():
        episode, frame = drawn[:, item].nonzero().T
        centre = centres[episode, item, frame]
        virtual_from_map = (cameras[episode, frame, :3, :3] @ facing(centre)).mT
        latent = virtual_from_map @ latent_of(world.orientation[episode, item])
        layer = networks.column(item).decode(latent, centre, networks.radii[item], intrinsics, size)
        pixel = (episode * horizon + frame)[layer.image] * size**2 + layer.pixel
        colour = layer.colour * (world.light[episode, item] * behind.light[episode, frame, None])[layer.image]
        opacity = layer.logit.sigmoid() * (layer.depth < behind.depth.reshape(-1)[pixel])
        pieces.append((order[episode, item, frame][layer.image], pixel, colour, opacity))
    if pieces:
        turn, pixel, colour, opacity = (torch.cat(part) for part in zip(*pieces, strict=True))
        canvas = frames.view(-1, 3)
        for current in range(int(drawn.sum(dim=1).max())):
            now = (turn == current).nonzero()[:, 0]
            canvas[pixel[now]] = torch.lerp(canvas[pixel[now]], colour[now], opacity[now, None])
    return frames
