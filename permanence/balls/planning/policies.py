"""Ways to choose an action."""

import numpy as np
import torch

from permanence.arena.physics import ACTIONS
from permanence.arena.simulation import run
from permanence.arena.worlds import World
from permanence.balls.planning.play import Policy, View
from permanence.balls.planning.search import Search
from permanence.models.stove.model import Stove


def stand_still(view: View, random: np.random.Generator) -> np.ndarray:
    return np.zeros(len(view.frames), np.int64)


def act_at_random(view: View, random: np.random.Generator) -> np.ndarray:
    return random.integers(ACTIONS, size=len(view.frames))


def search_true_world(world: World, search: Search) -> Policy:
    def simulator(starts: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        states, rewards = run(world, starts, actions)
        return states[:, 0], rewards

    return lambda view, random: search.best_actions(simulator, view.states, random)


def search_learned_world(model: Stove, search: Search) -> Policy:
    """From frames and actions alone. A node holds each object's inferred state, followed by its colour."""
    motion, device = model.motion, model.motion.kept.device

    @torch.inference_mode()
    def simulator(starts: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert motion.reward is not None
        state, colours = torch.as_tensor(starts, device=device).tensor_split([-3], dim=2)
        steps = list(motion.imagine(state, model.inputs.actions(torch.as_tensor(actions, device=device)), colours))
        rewards = torch.stack([motion.reward(step.total) for step in steps], dim=1).sigmoid() - 1
        return torch.cat([steps[0].state, colours], dim=2).cpu().numpy(), rewards.cpu().numpy()

    def policy(view: View, random: np.random.Generator) -> np.ndarray:
        belief = model.observe(view.frames, view.actions)
        return search.best_actions(simulator, torch.cat([belief.state, belief.colours], dim=2).cpu().numpy(), random)

    return policy
