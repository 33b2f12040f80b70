"""Which sightings still count. The last clear one says where an object is, unless it has been sliding steadily."""

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.scene_ccn.observation import Observed, to_cameras, to_map

CLEAR_SHARE = 0.4  # of the most that ever showed of the object
MOVED, ELSEWHERE, UNSTEADY = 0.3, 1.0, 0.5  # radii, across the line of sight
MOVING_LOG_ODDS, PARALLAX_LOG_ODDS = -0.1, -8.0  # to a moving camera, a wrong distance looks like motion
SHIFTS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0))  # pixels


def sift(observed: Observed, centres: Tensor, trust: Tensor, radii: Tensor) -> tuple[Tensor, Tensor]:
    """(B, K, T) sightings to keep, and (B, K) log odds of sliding, from centres in their cameras' frames."""
    cameras, times = observed.map_from_camera, observed.times
    positions, rays = to_map(cameras, centres), functional.normalize(centres, dim=-1)

    def misses(places: Tensor) -> Tensor:
        return torch.linalg.cross(to_cameras(cameras, places.expand_as(rays)), rays).norm(dim=-1) / radii[:, None]

    shown = trust * observed.detection.area
    clear = shown > CLEAR_SHARE * shown.amax(dim=2, keepdim=True)
    last = clear & (still_to_come(clear) == 1)
    off = misses((positions * last[..., None]).sum(dim=2, keepdim=True))
    moved = clear & (off > MOVED)
    unsteady = (clear & (misses(_steady_path(positions, clear, times)) > UNSTEADY)).any(dim=2)
    drifts = _drifts(observed, clear & (trust > 0.5))
    slides = (moved.any(dim=2) | drifts) & ~unsteady
    log_odds = torch.where(observed.camera_moves, PARALLAX_LOG_ODDS, MOVING_LOG_ODDS)[:, None]
    log_odds = torch.where(drifts, torch.inf, log_odds).where(slides, -torch.inf)
    # An object that was put somewhere else starts anew there. A faint sighting far from it is of something else.
    outdated = (still_to_come(moved) > 0) & (clear & (off > ELSEWHERE)).any(dim=2, keepdim=True)
    return slides[..., None] | (~outdated & (off < ELSEWHERE)), log_odds


def still_to_come(flags: Tensor) -> Tensor:
    """How many flags are set now or later, along the last axis."""
    return flags.flip(-1).cumsum(dim=-1).flip(-1)


def _drifts(observed: Observed, seen: Tensor) -> Tensor:
    """(B, K) objects whose pixels mostly match a still camera's next frame better one pixel further on than in place.

    This shows motion in a few frames, even of a half-hidden object whose votes lag behind it.
    """
    drifts = torch.zeros_like(seen[..., 0])
    pairs = seen[..., :-1] & seen[..., 1:] & ~observed.camera_moves[:, None, None]
    for episode, item in pairs.any(dim=2).nonzero().tolist():
        now = pairs[episode, item].nonzero()[:, 0]
        images, masks = observed.images[episode], observed.masks[episode]
        others = 1 - masks[now + 1, 0] - masks[now + 1, item + 1]
        weights = masks[now, item + 1] * (1 - functional.max_pool2d(others, 3, stride=1, padding=1))
        errors = [(images[now + 1].roll(shift, dims=(2, 3)) - images[now]).abs().sum(dim=1) for shift in SHIFTS]
        best = (weights * torch.stack(errors)).sum(dim=(2, 3)).argmin(dim=0)
        drifts[episode, item] = (best > 0).float().mean() > 0.5
    return drifts


def _steady_path(positions: Tensor, used: Tensor, times: Tensor) -> Tensor:
    """(B, K, T, 3): the straight line in time that fits the `used` positions best."""
    weights = (used / used.sum(dim=2, keepdim=True).clamp(min=1))[..., None]
    lags = times[:, None] - (weights * times[:, None]).sum(dim=2, keepdim=True)
    mean, trend, spread = (
        (weights * values).sum(dim=2, keepdim=True) for values in (positions, lags * positions, lags**2)
    )
    return mean + lags * trend / spread.clamp(min=1e-6)
