"""Sharper sightings: draw each object where the map has it, and see how the drawing must move to match the frame."""

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.belief import Map, Sightings, is_moving, track_of
from permanence.models.scene_ccn.column import Layer, latent_of
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import Observed, to_cameras
from permanence.models.scene_ccn.sliding import follow_pixels
from permanence.models.scene_ccn.virtual_camera import facing

STANDING_FRAMES, MOVING_FRAMES = 5, 16
PARALLAX_ROUNDS, ROUNDS = 2, 5  # a still camera tells distance from size alone, which settles slowly
DRAWING_ERROR = 0.2  # of a pixel's colour; larger errors count for less
UNLIT_PIXELS = 2.0  # the prior that an object has its own colours weighs as much as this many white pixels
BACKGROUND_WINDOW = 7  # pixels
VOTE_SHARE = 0.03  # the weight left to the detector's estimate, which keeps a poor match from straying


def align(networks: Networks, observed: Observed, world: Map, voted: Sightings, seen: Tensor, log_odds: Tensor) -> Map:
    """Gauss-Newton on the colours, in some of the (B, K, T) frames in which each object was `seen`.

    The (B, K) `log_odds` of sliding are minus infinity for an object that is known to stand.
    """
    moves = log_odds > -torch.inf
    chosen = _evenly(seen, torch.where(moves, MOVING_FRAMES, STANDING_FRAMES)) & (world.presence[..., None] > 0.5)
    sightings = Sightings(voted.position.clone(), VOTE_SHARE * voted.precision)
    light = world.light.clone()
    for turn in range(ROUNDS):
        expected = world.track.at(observed.times)
        centres = to_cameras(observed.map_from_camera, expected)
        due = chosen & (centres[..., 2] > networks.radii[:, None])
        unsettled = due & (~observed.camera_moves | (turn < PARALLAX_ROUNDS))[:, None, None]
        if turn >= PARALLAX_ROUNDS and not unsettled.any():
            break
        for item in unsettled.any(dim=2).any(dim=0).nonzero()[:, 0].tolist():
            episode, frame = unsettled[:, item].nonzero().T
            where, rotation = (episode, item, frame), observed.map_from_camera[episode, frame, :3, :3]
            latent = (rotation @ facing(centres[where])).mT @ latent_of(world.orientation[episode, item])
            images = observed.images[episode, frame]
            masks = torch.stack([observed.masks[episode, frame, channel] for channel in (0, item + 1)], dim=1)
            layer = networks.column(item).decode(
                latent, centres[where], networks.radii[item], observed.intrinsics, images.shape[-1]
            )
            light[episode, item] = _light_on(layer, images, masks[:, 1], episode, len(light))[episode]
            layer = layer._replace(colour=layer.colour * light[episode[layer.image], item])
            precision, pull = _normal_equations(layer, images, masks, centres[where], observed.intrinsics)
            vote = VOTE_SHARE * voted.precision[where]
            sightings.precision[where] = precision = rotation @ precision @ rotation.mT + vote
            pull = rotation @ pull + vote @ (voted.position[where] - expected[where])[..., None]
            sightings.position[where] = expected[where] + torch.linalg.solve(precision, pull)[..., 0]
        moves = moves & is_moving(sightings, observed.times, world.up, log_odds)
        world = world._replace(track=track_of(sightings, observed.times, world.up, moves), light=light)
    return follow_pixels(networks, observed, world, due & moves[..., None])


def _evenly(flags: Tensor, most: Tensor) -> Tensor:
    """Keeps at most so many of the flags along the last axis, evenly spaced."""
    rank, share = flags.cumsum(dim=-1), most[..., None] / flags.sum(dim=-1, keepdim=True).clamp(min=1)
    return flags & ((rank * share + 0.5).floor() > ((rank - 1) * share + 0.5).floor())


def _light_on(layer: Layer, images: Tensor, masks: Tensor, episode: Tensor, episodes: int) -> Tensor:
    """(episodes, 3): how much brighter the object shows than it is drawn. Each image is of one `episode`."""
    weight = (masks.flatten(1)[layer.image, layer.pixel] * layer.logit.sigmoid())[:, None] ** 4
    colours = torch.cat([images.flatten(2)[layer.image, :, layer.pixel], layer.colour], dim=1)
    sums = colours.new_full((episodes, 6), UNLIT_PIXELS).index_add_(0, episode[layer.image], weight * colours)
    return sums[:, :3] / sums[:, 3:]


def _background(images: Tensor, masks: Tensor) -> Tensor:
    """(N, S × S, 3): the mean colour of the background near each pixel, or else of all of it."""
    # An object's antialiased rim is not background.
    free = -functional.max_pool2d(-masks, 3, stride=1, padding=1)
    weighted, steps = torch.cat([images * free, free], dim=1), torch.arange(images.shape[-1], device=images.device)
    window = ((steps[:, None] - steps).abs() <= BACKGROUND_WINDOW // 2).float()
    near = window @ weighted @ window + 0.1 * weighted.mean(dim=(2, 3), keepdim=True)
    return (near[:, :3] / near[:, 3:].clamp(min=1e-6)).flatten(2).mT


def _normal_equations(
    layer: Layer, images: Tensor, masks: Tensor, centres: Tensor, intrinsics: Tensor
) -> tuple[Tensor, Tensor]:
    """(N, 3, 3) and (N, 3, 1), for a step in the camera's frame. `masks` are the background's and the object's."""
    count, size = len(images), images.shape[-1]
    drawn, where = _background(images, masks[:, :1]), (layer.image, layer.pixel)
    drawn[where] = torch.lerp(drawn[where], layer.colour, layer.logit.sigmoid()[:, None])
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
    weighted = slopes / (DRAWING_ERROR**2 + error.square().sum(dim=1))[:, None, None]
    products = weighted @ torch.cat([slopes, error[:, None]], dim=1).mT
    sums = products.new_zeros(count, 3, 4).index_add_(0, image, products)
    return sums[..., :3], sums[..., 3:]
