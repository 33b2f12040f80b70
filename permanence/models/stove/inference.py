"""Following objects through the frames that were seen, and on beyond them."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from permanence.models.stove.dynamics import Dynamics, RewardHead
from permanence.models.stove.gaussians import Gaussian
from permanence.models.stove.options import Options
from permanence.models.stove.tracks import Tracks

MOTION, LATENT = slice(0, 4), slice(4, None)
FIRST_LATENT_DEVIATION = 0.01


class Step(NamedTuple):
    state: Tensor  # (B, O, 4 + latent)
    expected: Tensor  # the same, as predicted from the frame before
    total: Tensor  # what the reward is read from
    posterior: Gaussian | None = None


class Motion(nn.Module):
    kept: Tensor

    def __init__(self, options: Options, objects: int, actions: int, rewarded: bool) -> None:
        super().__init__()
        shape = objects, options.latent, options.width, actions, options.inertia
        self.dynamics = Dynamics(*shape)
        self.inference_dynamics = Dynamics(*shape) if options.ablation == "double_dynamics" else None
        self.reward = RewardHead(options.width) if rewarded else None
        kept = torch.ones(4 + options.latent)  # an ablation holds the other numbers at zero
        kept[{"no_velocity": slice(2, 4), "no_latent": LATENT}.get(options.ablation, slice(0))] = 0
        self.register_buffer("kept", kept, persistent=False)

    def observe(self, tracks: Tracks, actions: Tensor, sample: bool = False) -> list[Step]:
        """A step for each frame from the second on. The first frame only supplies a velocity."""
        seen = tracks.motion()
        latent = torch.zeros_like(self.kept[LATENT]).repeat(len(actions), seen.mean.shape[2], 1)
        if sample:
            latent.normal_(std=FIRST_LATENT_DEVIATION)
        state = torch.cat([seen.mean[:, 0], latent], dim=2) * self.kept
        steps = [Step(state, state, state)]
        for frame in range(1, seen.mean.shape[1]):
            inputs = state, actions[:, frame], tracks.colours[:, frame]
            prior, total = self.dynamics(*inputs)
            guess = self.inference_dynamics(*inputs)[0] if self.inference_dynamics else prior
            posterior = Gaussian.joined([guess.part(MOTION).times(seen.frame(frame)), guess.part(LATENT)])
            state = (posterior.sample() if sample else posterior.mean) * self.kept
            steps.append(Step(state, prior.mean, total, posterior))
        return steps

    def imagine(self, state: Tensor, actions: Tensor, colours: Tensor) -> Iterator[Step]:
        """A step for each of the (B, steps, A) actions, along the means."""
        for action in actions.unbind(1):
            prior, total = self.dynamics(state, action, colours)
            state = prior.mean * self.kept
            yield Step(state, prior.mean, total)
