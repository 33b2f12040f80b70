"""The map: a Gaussian over each object's position and velocity, and a belief that it is there at all.

Everything is in the frame of the last context camera, and time counts in frames from it. Shapes start with
(B, K): episodes and objects.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

PRIOR_SPREAD = 10.0  # metres
SPEED_SPREAD, CLIMB_SPREAD, STILL_SPREAD = 0.02, 1e-4, 1e-7  # metres a frame
CORRELATED_FRAMES = 2.0  # neighbouring sightings err alike, so about this many count as one
OUTLIER_DEVIATIONS, REWEIGHTINGS = 3.0, 3
PRESENCE_RANGE, EMPTY_EVIDENCE, SIGHTING_EVIDENCE = (-3.0, 6.0), 3.0, 2.0  # log odds
SURE, SURE_EVIDENCE = 0.8, 3.0  # a sighting that is trusted more than this earns more, so that one can be enough


class Sightings(NamedTuple):
    position: Tensor  # (B, K, T, 3)
    precision: Tensor  # (B, K, T, 3, 3); zero where the object was not seen


class Track(NamedTuple):
    position: Tensor  # (B, K, 3) at time zero
    velocity: Tensor  # (B, K, 3)
    covariance: Tensor  # (B, K, 6, 6) of both
    log_evidence: Tensor  # (B, K)
    slowing: Tensor  # (B, K): the share of its speed that it loses each frame

    def at(self, times: Tensor) -> Tensor:
        return (
            self.position[..., None, :]
            + slowed(times, self.slowing[..., None])[..., None] * self.velocity[..., None, :]
        )

    def shifted(self, deviations: float) -> "Track":
        """The track if its speed away from the camera were higher by so many standard deviations."""
        step = deviations * self.covariance[..., 5] / self.covariance[..., 5, 5:].sqrt()
        return self._replace(position=self.position + step[..., :3], velocity=self.velocity + step[..., 3:])


class Map(NamedTuple):
    presence: Tensor  # (B, K)
    track: Track
    orientation: Tensor  # (B, K, 3, 3) map from upright
    up: Tensor  # (B, 3)
    light: Tensor  # (B, K, 3): what the light multiplies each object's colours by
    scale: Tensor  # (B,) metres in a unit of the map, in which every object has the size that it was trained at


def slowed(times: Tensor, slowing: Tensor) -> Tensor:
    """The distance covered by these times, in frames of travel at the speed of time zero."""
    decay = slowing * times
    return times * torch.where(decay == 0, 1.0, -torch.expm1(-decay) / decay)


def outer(vector: Tensor) -> Tensor:
    return vector[..., :, None] * vector[..., None, :]


def ray_precision(ray: Tensor, across: Tensor, along: Tensor) -> Tensor:
    """The precision of one sighting: high across its ray, and low along it."""
    on_ray = outer(functional.normalize(ray, dim=-1))
    off_ray = torch.eye(3, device=ray.device) - on_ray
    return on_ray / along[..., None, None] ** 2 + off_ray / across[..., None, None] ** 2


def floor_precision(up: Tensor, climb: float = CLIMB_SPREAD) -> Tensor:
    """The prior over the velocity of what slides: it stays on the floor."""
    return ray_precision(up, up.new_tensor(SPEED_SPREAD), up.new_tensor(climb))


def fit_track(sightings: Sightings, times: Tensor, velocity_precision: Tensor, reweightings: int) -> Track:
    """Multiplies the sightings' Gaussians. Reweighting turns each into a Student's t, which forgives outliers."""
    # The precisions span 16 orders of magnitude, which takes float64. Apple's GPUs have none, and the task is small.
    device = times.device
    position, precision, times, velocity_precision = (
        tensor.cpu().double() for tensor in (*sightings, times, velocity_precision)
    )
    identity = torch.eye(3, dtype=torch.float64, device="cpu")
    design = torch.cat([identity.expand(len(times), 3, 3), times[:, None, None] * identity], dim=-1)  # (T, 3, 6)
    prior = position.new_zeros(*position.shape[:2], 6, 6)
    prior[..., :3, :3], prior[..., 3:, 3:] = identity / PRIOR_SPREAD**2, velocity_precision
    weight = position.new_ones(position.shape[:3])
    for _ in range(reweightings + 1):
        pull = design.mT @ (weight[..., None, None] * precision / CORRELATED_FRAMES)
        information = prior + (pull @ design).sum(dim=2)
        state = torch.linalg.solve(information, (pull @ position[..., None]).sum(dim=2))
        residual = position[..., None] - design @ state[:, :, None]
        surprise = (residual.mT @ precision @ residual)[..., 0, 0] / OUTLIER_DEVIATIONS**2
        weight = 1 / (1 + surprise)
    misfit = OUTLIER_DEVIATIONS**2 * surprise.log1p().sum(dim=2) / CORRELATED_FRAMES
    log_evidence = (prior.logdet() - information.logdet() - misfit - (state.mT @ prior @ state)[..., 0, 0]) / 2
    parts = state[..., :3, 0], state[..., 3:, 0], information.inverse(), log_evidence, torch.zeros_like(log_evidence)
    return Track(*(part.float().to(device) for part in parts))


def standing_track(sightings: Sightings, times: Tensor, reweightings: int = REWEIGHTINGS) -> Track:
    return fit_track(sightings, times, torch.eye(3, device=times.device) / STILL_SPREAD**2, reweightings)


def is_moving(sightings: Sightings, times: Tensor, up: Tensor, log_odds: Tensor) -> Tensor:
    """(B, K): whether moving steadily along the floor is likelier than standing still, given its prior `log_odds`."""
    moving = track_of(sightings, times, up, torch.tensor(True, device=up.device))
    return moving.log_evidence + log_odds > standing_track(sightings, times).log_evidence


def track_of(sightings: Sightings, times: Tensor, up: Tensor, moves: Tensor) -> Track:
    along_floor = floor_precision(up)[:, None]
    still = torch.eye(3, device=up.device) / STILL_SPREAD**2
    return fit_track(sightings, times, torch.where(moves[..., None, None], along_floor, still), REWEIGHTINGS)


def presence(sighted: Tensor, seen_empty: Tensor) -> Tensor:
    """(B, K) probabilities, from (B, K, T) shares. Frames in which a place is hidden or out of view change nothing."""
    sure = SURE_EVIDENCE * ((sighted - SURE) / (1 - SURE)).clamp(min=0)
    evidence = SIGHTING_EVIDENCE * sighted + sure - EMPTY_EVIDENCE * seen_empty * (1 - sighted)
    log_odds = torch.full_like(evidence[..., 0], PRESENCE_RANGE[0])
    for step in evidence.unbind(-1):
        log_odds = (log_odds + step).clamp(*PRESENCE_RANGE)
    return log_odds.sigmoid()
