"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each weight matrix's gradients. It needs far fewer steps."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

LONGEST_SIDE = 400  # turning a longer one costs more than it saves
REFRESH_EVERY, FIRST_REFRESHES = 40, (1, 2, 4, 8, 16)
COVARIANCE_DECAY, EPSILON = 0.98, 1e-8


class Soap(torch.optim.Optimizer):
    """A kernel counts as a matrix with a row for each output. Vectors get plain AdamW."""

    def __init__(self, parameters: Iterable[Tensor], rate: float, betas: tuple[float, float], decay: float) -> None:
        super().__init__(parameters, {"lr": rate, "betas": betas, "weight_decay": decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None:
                    gradient = parameter.grad.flatten(1) if parameter.ndim > 1 else parameter.grad
                    direction = _direction(self.state[parameter], gradient, *group["betas"])
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(direction.reshape_as(parameter), alpha=group["lr"])


def _direction(state: dict[str, Any], gradient: Tensor, mean_decay: float, square_decay: float) -> Tensor:
    sides = [side for side in (0, 1) if gradient.ndim == 2 and 1 < gradient.shape[side] <= LONGEST_SIDE]
    if not state:
        state.update(step=torch.zeros(()), mean=torch.zeros_like(gradient), square=torch.zeros_like(gradient))
        for side in sides:
            state[f"basis{side}"] = torch.eye(gradient.shape[side]).to(gradient)
            state[f"covariance{side}"] = torch.zeros_like(state[f"basis{side}"])
    step, turned = int(state["step"].add_(1)), gradient
    for side in sides:
        turned = _turn(turned, state[f"basis{side}"], side)
    state["mean"].lerp_(turned, 1 - mean_decay)
    state["square"].lerp_(turned.square(), 1 - square_decay)
    direction = state["mean"] / state["square"].sqrt().add_(EPSILON)
    for side in sides:
        direction = _turn(direction, state[f"basis{side}"].T, side)
        rows = gradient.T if side else gradient
        state[f"covariance{side}"].addmm_(rows, rows.T, beta=COVARIANCE_DECAY)
        if step % REFRESH_EVERY == 0 or step in FIRST_REFRESHES:
            _refresh(state, side)
    return direction * ((1 - square_decay**step) ** 0.5 / (1 - mean_decay**step))


def _turn(matrix: Tensor, basis: Tensor, side: int) -> Tensor:
    return matrix @ basis if side else basis.T @ matrix


def _refresh(state: dict[str, Any], side: int) -> None:
    """Finds the eigenbasis anew, and carries Adam's averages over into it."""
    covariance = state[f"covariance{side}"].double()
    basis = torch.linalg.eigh(covariance).eigenvectors.to(state["mean"]).contiguous()
    change = state[f"basis{side}"].T @ basis
    state["mean"], state["square"] = _turn(state["mean"], change, side), _turn(state["square"], change.square(), side)
    state[f"basis{side}"] = basis
