"""A sliding object's velocity and slowing, from how its own pixels move between frames.

The decoder only lifts the pixels into 3D. Its colours are too blurred to show growth of a thousandth a frame, which is
all that a still camera sees of speed in depth.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.belief import Map, Track, floor_precision, slowed
from permanence.models.scene_ccn.column import latent_of
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import Observed
from permanence.models.scene_ccn.virtual_camera import facing, project, sample, unproject

FEWEST_FRAMES, MOST_POINTS = 3, 1500
# How many frames apart the pairs of each round may be. Near ones come first, since a wrong start matches no far one.
REACHES = (1, 2, 4, 8, 16, 16, 16, 16, 16)
COLOUR_ERROR = 0.03  # larger differences count for less
SLOWING_SPREAD = 0.002  # of the speed, a frame: the prior's deviation about no slowing at all
BOBBING_SPREAD = 3e-4  # metres a frame. What is pushed rocks a little, which would pass for speed in depth.
LIKE_PIXELS = 2.0  # those along an edge err alike, so about this many count as one
NUDGE = 0.25  # pixels, for an image's slopes


class Views(NamedTuple):
    """The frames that show one object."""

    images: Tensor  # (T, 3, S, S)
    own: Tensor  # (T, S, S): its mask, with its rim
    clear: Tensor  # (T, 1, S, S): where no other object shows
    cameras: Tensor  # (T, 4, 4)
    times: Tensor
    intrinsics: Tensor

    def in_cameras(self, points: Tensor) -> Tensor:
        return (points - self.cameras[:, None, :3, 3]) @ self.cameras[:, :3, :3]


def follow_pixels(networks: Networks, observed: Observed, world: Map, chosen: Tensor) -> Map:
    """Refines the track of each object for which enough of the (B, K, T) frames are `chosen`."""
    tracks = Track(*(part.clone() for part in world.track))
    for episode, item in (chosen.sum(dim=2) >= FEWEST_FRAMES).nonzero().tolist():
        views = _views(observed, episode, item, chosen[episode, item])
        track = Track(*(part[episode, item] for part in world.track))
        frame, points, colours = _lift(networks, item, views, track, world.orientation[episode, item])
        if len(frame):
            for whole, part in zip(tracks, _fit(views, frame, points, colours, track, world.up[episode]), strict=True):
                whole[episode, item] = part
    return world._replace(track=tracks)


def _views(observed: Observed, episode: int, item: int, frames: Tensor) -> Views:
    masks = observed.masks[episode, frames]
    own, clear = functional.max_pool2d(masks[:, item + 1], 3, stride=1, padding=1), masks[:, 0] + masks[:, item + 1]
    images, cameras = observed.images[episode, frames], observed.map_from_camera[episode, frames]
    return Views(images, own, clear[:, None], cameras, observed.times[frames], observed.intrinsics)


def _lift(networks: Networks, item: int, views: Views, track: Track, pose: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Lifts the object's pixels into 3D: their (P,) frames, their (P, 3) places in the map, and their colours."""
    size, rotations = views.images.shape[-1], views.cameras[:, :3, :3]
    centres = views.in_cameras(track.at(views.times)[:, None])[:, 0]
    latents = (rotations @ facing(centres)).mT @ latent_of(pose)
    layer = networks.column(item).decode(latents, centres, networks.radii[item], views.intrinsics, size)
    usable = ((views.own > 0.5) & (views.clear[:, 0] > 0.5)).flatten(1)[layer.image, layer.pixel].nonzero()[:, 0]
    usable = usable[:: 1 + len(usable) // MOST_POINTS]
    frame, pixel = layer.image[usable], layer.pixel[usable]
    rays = unproject(views.intrinsics, torch.stack([pixel % size, pixel // size], dim=1))
    points = (rotations[frame] @ (rays * layer.depth[usable, None])[..., None])[..., 0] + views.cameras[frame, :3, 3]
    return frame, points, views.images.flatten(2)[frame, :, pixel]


def _fit(views: Views, frame: Tensor, points: Tensor, colours: Tensor, track: Track, up: Tensor) -> Track:
    """Gauss-Newton: carried to any other frame, each point must meet its own colour."""
    middle = views.times[frame].mean()
    times, anchor = views.times - middle, track.at(middle[None])[0]
    prior = torch.block_diag(floor_precision(up, BOBBING_SPREAD), up.new_tensor([[SLOWING_SPREAD**-2]]))
    state = functional.pad(track.velocity, (0, 1))  # the velocity at the middle time, and the slowing
    apart = (torch.arange(len(times), device=frame.device)[:, None] - frame).abs()
    for reach in REACHES:
        velocity, travel, lag = state[:3], slowed(times, state[3]), -times.square() / 2
        travel, lag = ((values[:, None] - values[frame])[..., None] for values in (travel, lag))
        found, slopes, clear = _look(views, points + travel * velocity)
        slopes = torch.cat([travel[..., None] * slopes, (lag * (slopes @ velocity))[..., None]], dim=3)
        errors = colours - found
        # Each pixel is compared with every frame, and from both sides, but is only one measurement.
        weights = (
            (clear & (apart <= reach)) / (COLOUR_ERROR**2 + errors.square().sum(dim=2)) / (2 * len(times) * LIKE_PIXELS)
        )
        weighted = (weights[..., None, None] * slopes).flatten(0, 2).T
        information = prior + weighted @ slopes.flatten(0, 2)
        state = state + torch.linalg.solve(information, weighted @ errors.flatten() - prior @ state)

    # Friction speeds nothing up, so this is the mean of the part of the belief in which the slowing is above zero.
    belief = information.inverse()
    deviation = belief[3, 3].sqrt()
    state = state + belief[3] / deviation * (2 / torch.pi) ** 0.5 / torch.special.erfcx(-state[3] / deviation / 2**0.5)
    velocity, slowing = state[:3] - (state[:3] @ up) * up, state[3]
    travel, speed_left = slowed(-middle, slowing), (slowing * middle).exp()
    spread = torch.cat([travel * torch.eye(3, device=up.device), speed_left * torch.eye(3, device=up.device)])
    covariance = spread @ belief[:3, :3] @ spread.T
    return Track(anchor + travel * velocity, speed_left * velocity, covariance, track.log_evidence, slowing)


def _look(views: Views, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """At (T, P, 3) points of the map: the colours, their (T, P, colour, axis) slopes, and whether the view is clear."""
    seen = views.in_cameras(points)
    pixels = project(views.intrinsics, seen)[:, None]
    nudges = NUDGE * points.new_tensor([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])[:, None]
    here, right, left, below, above = sample(views.images, pixels + nudges, "bicubic").permute(2, 0, 3, 1)
    across, down = (right - left) / (2 * NUDGE), (below - above) / (2 * NUDGE)
    x, y, z = seen[..., None].unbind(2)
    z = z.clamp(min=0.01)
    slopes = torch.stack([across, down, -(across * x + down * y) / z], dim=3) * (views.intrinsics[0, 0] / z)[..., None]
    return here, slopes @ views.cameras[:, None, :3, :3].mT, sample(views.clear, pixels)[:, 0, 0] > 0.9
