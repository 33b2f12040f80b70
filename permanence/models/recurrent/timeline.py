"""Which frames of an episode a model steps through, and episodes played backwards or in a mirror."""

import torch
from torch import Tensor
from torch.nn import functional

MIRRORED = (-1, 1, 1, 1, -1, -1)  # an action's signs, once left and right change places


def visited(context: int, frames: int, stride: int, first_jumps: Tensor) -> Tensor:
    """(B, steps) frame numbers, `stride` apart but for the jump out of the last context frame, none past the end."""
    past = torch.arange((context - 1) % stride, context, stride, device=first_jumps.device)
    future = context - 1 + first_jumps[:, None] + torch.arange(0, frames - context, stride, device=first_jumps.device)
    return torch.cat([past.expand(len(future), -1), future.clamp(max=frames - 1)], dim=1)


def picked(frames: Tensor, times: Tensor) -> Tensor:
    """(B, T, ...) and (B, steps) to (B, steps, ...). Whole frames are copied, which is far quicker than indexing."""
    starts = frames.shape[1] * torch.arange(len(frames), device=frames.device)[:, None]
    return frames.flatten(0, 1).index_select(0, (starts + times).flatten()).unflatten(0, times.shape)


def summed(actions: Tensor, times: Tensor) -> Tensor:
    """The (B, steps − 1, 6) sums of the actions between the frames that are visited."""
    totals = functional.pad(actions, (0, 0, 1, 0)).cumsum(dim=1)
    return totals.take_along_dim(times[..., None], dim=1).diff(dim=1)


def undone(actions: Tensor) -> Tensor:
    """The actions of the same episode, played backwards."""
    shift, turn = actions.flip(1).chunk(2, dim=-1)
    angle, crossed = turn.norm(dim=-1, keepdim=True) / torch.pi, torch.linalg.cross(turn, shift)
    # Rodrigues' formula, for the opposite turn.
    shift = shift - angle.sinc() * crossed + (angle / 2).sinc().square() / 2 * torch.linalg.cross(turn, crossed)
    return -torch.cat([shift, turn], dim=-1)


def varied(rgb: Tensor, actions: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    """The frames at `times` and the actions between them. Half the episodes run backwards, and half are mirrored."""
    backwards, mirrored = torch.arange(len(rgb), device=rgb.device)[:, None] % 2 == 1, slice(len(rgb) // 2)
    frames = picked(rgb, torch.where(backwards, rgb.shape[1] - 1 - times, times))
    actions = summed(torch.where(backwards[..., None], undone(actions), actions), times)
    frames[mirrored] = frames[mirrored].flip(3)
    actions[mirrored] *= actions.new_tensor(MIRRORED)
    return frames, actions
