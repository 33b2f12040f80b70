"""Sharper sightings: draw each object where the map has it, and see how the drawing must move to match the frame."""

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.belief import Map, Sightings, track_of
from permanence.models.scene_ccn.column import Layer, latent_of
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import Observed, to_cameras
from permanence.models.scene_ccn.virtual_camera import facing, unproject

# A still camera learns an object's speed in depth only from its growing size, which takes more frames and rounds.
STANDING_FRAMES, MOVING_FRAMES = 5, 16
STANDING_ROUNDS, MOVING_ROUNDS = 2, 8
PLAIN_ROUNDS = 3  # after these, a moving object is compared with itself in the other frames
DRAWING_ERROR, CORRECTED_ERROR = 0.2, 0.1  # of a pixel's colour; larger errors count for less
CELL_METRES = 0.005
VOTE_SHARE = 0.03  # what is left of the detector's say, which keeps a poor match from straying


def align(networks: Networks, observed: Observed, world: Map, voted: Sightings, seen: Tensor, moves: Tensor) -> Map:
    """Gauss-Newton on the colours, in some of the (B, K, T) frames in which each object was `seen`."""
    chosen = _evenly(seen, torch.where(moves, MOVING_FRAMES, STANDING_FRAMES)) & (world.presence[..., None] > 0.5)
    sightings = Sightings(voted.position.clone(), VOTE_SHARE * voted.precision)
    for turn in range(MOVING_ROUNDS):
        expected = world.track.at(observed.times)
        centres = to_cameras(observed.map_from_camera, expected)
        due = chosen & (moves | (turn < STANDING_ROUNDS))[..., None] & (centres[..., 2] > networks.radii[:, None])
        if not due.any():
            break
        for item in due.any(dim=2).any(dim=0).nonzero()[:, 0].tolist():
            episode, frame = due[:, item].nonzero().T
            where, rotation = (episode, item, frame), observed.map_from_camera[episode, frame, :3, :3]
            latent = (rotation @ facing(centres[where])).mT @ latent_of(world.orientation[episode, item])
            images = observed.images[episode, frame]
            masks = torch.stack([observed.masks[episode, frame, channel] for channel in (0, item + 1)], dim=1)
            layer = networks.column(item).decode(
                latent, centres[where], networks.radii[item], observed.intrinsics, images.shape[-1]
            )
            peers = torch.where(moves[episode, item] & (turn >= PLAIN_ROUNDS), episode, -1)
            precision, pull = _normal_equations(layer, images, masks, centres[where], observed.intrinsics, peers)
            vote = VOTE_SHARE * voted.precision[where]
            sightings.precision[where] = precision = rotation @ precision @ rotation.mT + vote
            pull = rotation @ pull + vote @ (voted.position[where] - expected[where])[..., None]
            sightings.position[where] = expected[where] + torch.linalg.solve(precision, pull)[..., 0]
        world = world._replace(track=track_of(sightings, observed.times, world.up, moves))
    return world


def _evenly(flags: Tensor, most: Tensor) -> Tensor:
    """Keeps at most so many of the flags along the last axis, evenly spaced."""
    rank, share = flags.cumsum(dim=-1), most[..., None] / flags.sum(dim=-1, keepdim=True).clamp(min=1)
    return flags & ((rank * share + 0.5).floor() > ((rank - 1) * share + 0.5).floor())


def _normal_equations(
    layer: Layer, images: Tensor, masks: Tensor, centres: Tensor, intrinsics: Tensor, peers: Tensor
) -> tuple[Tensor, Tensor]:
    """(N, 3, 3) and (N, 3, 1), for a step in the camera's frame. `masks` are the background's and the object's.

    Images with the same number in `peers`, other than −1, are rid of the errors that they have in common.
    """
    count, size = len(images), images.shape[-1]
    background = (images * masks[:, :1]).sum(dim=(2, 3)) / masks[:, :1].sum(dim=(2, 3)).clamp(min=1)
    drawn = background[:, None].repeat(1, size**2, 1)
    drawn[layer.image, layer.pixel] = torch.lerp(background[layer.image], layer.colour, layer.logit.sigmoid()[:, None])
    # Other objects' pixels, and their antialiased rims, say nothing about this one.
    others = functional.pad(1 - masks.sum(dim=1), (1, 1, 1, 1), value=1.0)
    others = torch.maximum(torch.maximum(others[:, :-2], others[:, 2:]), others[:, 1:-1])
    others = torch.maximum(torch.maximum(others[..., :-2], others[..., 2:]), others[..., 1:-1])
    free = (others.flatten(1)[layer.image, layer.pixel] < 0.5).nonzero()[:, 0]
    image, pixel = layer.image[free], layer.pixel[free]

    across = (drawn[image, pixel + 1] - drawn[image, pixel - 1]) / 2
    down = (drawn[image, pixel + size] - drawn[image, pixel - size]) / 2
    # Moving away shrinks the picture towards the principal point.
    outwards = across * (pixel % size - intrinsics[0, 2])[:, None] + down * (pixel // size - intrinsics[1, 2])[:, None]
    slopes = torch.stack([-intrinsics[0, 0] * across, -intrinsics[1, 1] * down, outwards], dim=1)  # (P, axis, colour)
    slopes = slopes / centres[image, 2, None, None]
    error = images.flatten(2)[image, :, pixel] - drawn[image, pixel]
    if (shared := peers[image] >= 0).any():
        points = unproject(intrinsics, torch.stack([pixel % size, pixel // size], dim=1)) * layer.depth[free, None]
        error[shared] -= _usual_error(error[shared], points[shared], centres[image[shared]], peers[image[shared]])
    tolerance = torch.where(shared, CORRECTED_ERROR, DRAWING_ERROR)
    weighted = slopes / (tolerance**2 + error.square().sum(dim=1))[:, None, None]
    products = weighted @ torch.cat([slopes, error[:, None]], dim=1).mT
    sums = products.new_zeros(count, 3, 4).index_add_(0, image, products)
    return sums[..., :3], sums[..., 3:]


def _usual_error(errors: Tensor, points: Tensor, centres: Tensor, groups: Tensor) -> Tensor:
    """For each of the (P, 3) errors, their mean at that spot of the object over its group: the decoder's own flaw."""
    offsets, sight = (
        points - centres,
        centres.new_zeros(int(groups.max()) + 1, 3).index_add_(0, groups, centres)[groups],
    )
    spots = (offsets[:, :2] - offsets[:, 2:] * sight[:, :2] / sight[:, 2:]) / CELL_METRES
    corners = spots.floor()[:, None] + spots.new_tensor([[0, 0], [0, 1], [1, 0], [1, 1]])
    weights = (1 - (corners - spots[:, None]).abs()).prod(dim=2, keepdim=True)
    corners = (corners - corners.min()).long()
    side = int(corners.max()) + 1
    _, cells = ((groups[:, None] * side + corners[..., 0]) * side + corners[..., 1]).unique(return_inverse=True)
    values = weights * functional.pad(errors, (0, 1), value=1.0)[:, None]
    sums = values.new_zeros(int(cells.max()) + 1, 4).index_add_(0, cells.flatten(), values.flatten(0, 1))
    total = (weights * sums[cells]).sum(dim=1)
    return total[:, :3] / total[:, 3:]
