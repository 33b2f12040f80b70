"""From a context's pixels and cameras to a map of its objects."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn import belief
from permanence.models.scene_ccn.alignment import align
from permanence.models.scene_ccn.belief import Map, Sightings, Track
from permanence.models.scene_ccn.column import latent_of, orientation
from permanence.models.scene_ccn.detector import REFERENCE_DISTANCE
from permanence.models.scene_ccn.networks import Networks
from permanence.models.scene_ccn.observation import FEWEST_PIXELS, Observed, describe, seen_empty, to_cameras, to_map
from permanence.models.scene_ccn.scale import scale_of
from permanence.models.scene_ccn.sifting import sift, still_to_come
from permanence.models.scene_ccn.virtual_camera import unproject

CONVINCING_PIXELS, CHANCE_PIXELS = 20.0, 22.0
SAME_PLACE = 0.25  # of two objects' radii together
POSE_AGREEMENT, POSE_REWEIGHTINGS = 0.15, 3
PUBLISHED_ACROSS, PUBLISHED_ALONG = 0.005, 0.08


def build_map(networks: Networks, observed: Observed) -> Map:
    detection = observed.detection
    centres = detection.centre(observed.intrinsics)
    latents, deviations, identity = describe(networks, observed, centres)
    trust = identity * (detection.area / CONVINCING_PIXELS).clamp(max=1)
    # The more frames are searched, the likelier it is that a corner of one object passes for another in a few.
    by_chance = (trust * detection.area).sum(dim=2) < CHANCE_PIXELS * math.log(len(observed.times))
    trust = trust * ~by_chance[..., None]
    kept, log_odds = sift(observed, centres, trust, networks.radii)
    trust = trust * kept
    rotations = _fuse_poses(latents, trust[..., None, None] / deviations**3)
    up = _shared_up(rotations, trust, torch.cat([observed.ahead, observed.map_from_camera], dim=1))
    upright = orientation(torch.stack([up[:, None].expand_as(rotations[..., 0]), rotations[..., 0]], dim=-1))

    world = _placed(networks, observed, trust, log_odds, upright, up)
    if ((scale := scale_of(observed, world, trust, networks.radii)) != 1).any():
        observed = observed.in_units(scale)
        world = _placed(networks, observed, trust, log_odds, upright, up)._replace(scale=scale)
    empty = seen_empty(observed, world.track.at(observed.times), networks.radii)
    world = world._replace(presence=belief.presence(trust, empty))
    evidence = (identity * detection.area).amax(dim=2)
    return world._replace(presence=torch.where(_misread(world, networks.radii, evidence), 0, world.presence))


def _placed(
    networks: Networks, observed: Observed, trust: Tensor, log_odds: Tensor, upright: Tensor, up: Tensor
) -> Map:
    """Fuses the sightings of every object that was ever seen, and aligns it with the frames."""
    detection, cameras = observed.detection, observed.map_from_camera
    centres = detection.centre(observed.intrinsics)
    positions, distance = to_map(cameras, centres), centres.norm(dim=-1)
    across = detection.pixel_deviation * distance / observed.intrinsics[0, 0]
    precision = belief.ray_precision(
        positions - cameras[:, None, :, :3, 3], across, detection.distance_deviation * distance
    )
    sightings = Sightings(positions, trust[..., None, None] * precision)
    moves = belief.is_moving(sightings, observed.times, up, log_odds)
    track, seen = belief.track_of(sightings, observed.times, up, moves), belief.presence(trust, torch.zeros_like(trust))
    world = Map(seen, track, upright, up, torch.ones_like(track.position), torch.ones_like(up[:, 0]))
    return align(networks, observed, world, sightings, trust > 0.5, log_odds.where(moves, -torch.inf))


def build_published_map(networks: Networks, observed: Observed) -> Map:
    """The map as the paper builds it: rays through the masks' centroids, equal weights, and the last pose seen."""
    cameras, seen = observed.map_from_camera, observed.detection.area >= FEWEST_PIXELS
    rays = functional.normalize(unproject(observed.intrinsics, observed.detection.centroid), dim=-1)
    positions = to_map(cameras, REFERENCE_DISTANCE * rays)
    spreads = rays.new_tensor(PUBLISHED_ACROSS), rays.new_tensor(PUBLISHED_ALONG)
    precision = belief.ray_precision(positions - cameras[:, None, :, :3, 3], *spreads)

    def fuse(accepted: Tensor) -> Track:
        return belief.standing_track(Sightings(positions, accepted[..., None, None] * precision), observed.times, 0)

    distance = to_cameras(cameras, fuse(seen).at(observed.times)).norm(dim=-1, keepdim=True)
    latents, _, identity = describe(networks, observed, distance.clamp(min=0.2) * rays)
    recognised = identity > 0.5
    last = recognised & (still_to_come(recognised) == 1)
    rotations = orientation((latents * last[..., None, None]).sum(dim=2))
    track, up = fuse(recognised), _shared_up(rotations, identity, cameras)
    return Map(
        recognised.any(dim=-1).float(), track, rotations, up, torch.ones_like(track.position), torch.ones_like(up[:, 0])
    )


def _fuse_poses(latents: Tensor, weights: Tensor) -> Tensor:
    """A weighted mean that sheds the sightings which disagree with it, such as a box's back taken for its front."""
    directions, agreement = functional.normalize(latents, dim=-2), torch.ones_like(weights)
    for _ in range(POSE_REWEIGHTINGS + 1):
        fused = functional.normalize((directions * weights * agreement).sum(dim=2), dim=-2)
        agreement = 1 / (1 + ((directions - fused[:, :, None]).norm(dim=-2, keepdim=True) / POSE_AGREEMENT) ** 2)
    return orientation(fused)


def _shared_up(rotations: Tensor, trust: Tensor, map_from_camera: Tensor) -> Tensor:
    """The direction of up: near the objects' own, as they stand upright, and square to each level camera's X."""
    from_objects = (latent_of(rotations)[..., 0] * trust.sum(dim=2, keepdim=True)).sum(dim=1)
    guess = functional.normalize(from_objects - 1e-3 * map_from_camera[:, -1, :3, 1], dim=-1)
    level = torch.eye(3, device=guess.device) + 1e3 * belief.outer(map_from_camera[..., :3, 0]).mean(dim=1)
    return functional.normalize(torch.linalg.solve(level, guess), dim=-1)


def _misread(world: Map, radii: Tensor, evidence: Tensor) -> Tensor:
    """(B, K) false detections. Of two objects in one place, the one with less evidence is a part of the other."""
    gaps, up = world.track.position[:, :, None] - world.track.position[:, None], world.up[:, None, None]
    same_place = torch.linalg.cross(gaps, up.expand_as(gaps)).norm(dim=3) < SAME_PLACE * (radii[:, None] + radii)
    return (same_place & (evidence[:, :, None] < evidence[:, None]) & (world.presence[:, None] > 0.5)).any(dim=2)
