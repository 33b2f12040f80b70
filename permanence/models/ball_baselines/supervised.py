"""STOVE's graph network on true states, as a bound on what perception costs."""

import torch
from torch import Tensor

from permanence.models.balls import BallContext, require_unsteered
from permanence.models.clips import Clips
from permanence.models.interface import DataInfo
from permanence.models.stove.dynamics import USUAL_DISTANCE, USUAL_SPEED, GraphNetwork
from permanence.models.trainable import Trainable

WARM_UP, LATENT = 6, 12  # true states that are fed in before predicting; free numbers for each ball
DISCOUNT, CHANGE_WEIGHT = 0.98, 6
STATE_SCALE = (1.0, 1.0, 10.0, 10.0)  # from image units to those of the loss


class Supervised(Trainable):
    family = "supervised"
    worlds = ("balls",)
    reads_states = True
    mixed_precision = False
    scale: Tensor

    def __init__(
        self, data: DataInfo, width: int = 16, rollout: int = 8, noise: float = 0.0, inertia: bool = False
    ) -> None:
        """`noise`, in image units, misplaces what training feeds in, and so changes its velocities too.

        `inertia` is as STOVE's.
        """
        super().__init__(data)
        require_unsteered(data, "supervised")
        self.rollout, self.noise, self.inertia = rollout, noise, inertia
        self.network = GraphNetwork(4 + LATENT, 4 + LATENT, width, raw=4)
        scale = [1 / USUAL_DISTANCE] * 2 + [1 / USUAL_SPEED] * 2 if inertia else STATE_SCALE
        self.register_buffer("scale", torch.tensor(scale), persistent=False)

    def loss(self, batch: dict[str, Tensor]) -> Tensor:
        states = Clips(batch["state"], WARM_UP + self.rollout).of(batch["state"])
        errors = self.noise * torch.randn_like(states[:, : WARM_UP + 1, :, :2])
        seen = states[:, :WARM_UP] + torch.cat([errors[:, 1:], errors.diff(dim=1)], dim=3)
        misses = (self._continue(seen, self.rollout) - states[:, WARM_UP:]) * states.new_tensor(STATE_SCALE)
        change_misses = misses.diff(dim=1, prepend=torch.zeros_like(misses[:, :1]))
        discounts = DISCOUNT ** torch.arange(1, self.rollout + 1, device=states.device)
        if self.inertia:  # distances, as in STOVE's staged schedule
            return (discounts * (misses.square().sum(dim=3) + 1e-6).sqrt().mean(dim=(0, 2))).sum()
        return (discounts * (misses.square() + CHANGE_WEIGHT * change_misses.square()).mean(dim=(0, 2, 3))).sum()

    @torch.no_grad()
    def track(self, context: BallContext) -> Tensor:
        seen = torch.as_tensor(context.states, device=self.scale.device)
        return torch.cat([seen, self._continue(seen[:, -WARM_UP:], context.horizon)], dim=1)[..., :2]

    def _continue(self, seen: Tensor, steps: int) -> Tensor:
        """The (B, steps, O, 4) states after the (B, T, O, 4) that were seen. Only training draws the first latent."""
        latent = seen.new_zeros(len(seen), seen.shape[2], LATENT)
        if self.training:
            latent.normal_()
        for state in seen.unbind(1):
            state, latent = self._step(state, latent)
        future = [state]
        while len(future) < steps:
            state, latent = self._step(state, latent)
            future.append(state)
        return torch.stack(future, dim=1)

    def _step(self, state: Tensor, latent: Tensor) -> tuple[Tensor, Tensor]:
        outputs, latent = self.network(torch.cat([state * self.scale, latent], dim=2))[0].split([4, LATENT], dim=2)
        position, velocity = state.chunk(2, dim=2)
        if self.inertia:
            return torch.cat([position + velocity, velocity], dim=2) + USUAL_SPEED * outputs, latent.tanh()
        return torch.cat([position, torch.zeros_like(velocity)], dim=2) + outputs / self.scale, latent
