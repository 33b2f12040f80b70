"""Random sequences of a world. Sequence `i` depends only on the world, the split, the seed and `i`."""

import numpy as np

from permanence.arena.drawing import SHAPES, draw
from permanence.arena.physics import ACTIONS
from permanence.arena.simulation import run
from permanence.arena.worlds import World
from permanence.errors import PermanenceError
from permanence.splits import SPLITS

ARENA_VERSION = 1  # raise it when the same world gives other states or pixels
LAYOUTS_PER_DRAW, MAX_DRAWS, MAX_REJECTIONS = 32, 5000, 500
TOTAL_SPEED = 0.5  # the norm of all billiard balls' velocities together
ORBIT_SPEED, ORBIT_SPREAD = 0.55, 0.13
CLOSEST_PASS, STRAY_SHARE = 1.8, 0.01  # in radii; of the coordinates
SWITCH_CHANCE = (0.2, 0.3)


def make_sequence(world: World, split: str, seed: int, index: int) -> dict[str, np.ndarray]:
    """One sequence's arrays, keyed as in a dataset file. `action[t]` and `reward[t]` lead to frame `t`."""
    random = np.random.default_rng([SPLITS.index(split), index, seed])
    actions = wandering_actions(world.frames, random) if world.steered else np.zeros(world.frames, np.int64)
    for _ in range(MAX_REJECTIONS):
        (states,), (rewards,) = run(world, first_state(world, random)[None], actions[None])
        if world.physics != "gravity" or _stays_apart_and_in_view(world, states):
            break
    else:
        raise PermanenceError(
            f"In {MAX_REJECTIONS} tries, the balls of {world.name} always met or left the box. "
            "Set fewer or smaller balls, a lower speed_scale or a shorter horizon."
        )
    shapes = random.integers(len(SHAPES), size=world.balls) if world.sprites else None
    arrays = {"episode_id": np.array(index, np.int64), "rgb": draw(world, states, shapes), "state": states}
    if shapes is not None:
        arrays["shape"] = shapes
    return arrays | ({"action": actions, "reward": rewards} if world.steered else {})


def first_state(world: World, random: np.random.Generator) -> np.ndarray:
    if world.physics == "gravity":
        positions = _spread_out(world, (0.5, 0.95), world.box / world.balls, random)
        outward = positions - positions.mean(axis=0)
        outward /= np.linalg.norm(outward, axis=1, keepdims=True)
        speeds = random.choice([-1, 1]) * random.normal(ORBIT_SPEED, ORBIT_SPREAD, positions.shape)
        velocities = speeds * outward[:, ::-1] * (1, -1)
    else:
        positions = _spread_out(world, (0.25, 0.75), 2 * world.radius, random)
        velocities = random.standard_normal(positions.shape)
        velocities *= TOTAL_SPEED / np.linalg.norm(velocities)
    return np.hstack([positions, velocities * random.uniform(*world.speed_scale)])


def wandering_actions(frames: int, random: np.random.Generator) -> np.ndarray:
    """The policy behind avoidance's data: hold an action, and now and then switch to another."""
    switches = random.random(frames) < random.uniform(*SWITCH_CHANCE)
    return (random.integers(ACTIONS) + np.cumsum(switches * random.integers(1, ACTIONS, frames))) % ACTIONS


def _spread_out(world: World, span: tuple[float, float], apart: float, random: np.random.Generator) -> np.ndarray:
    """Uniform positions within a `span` of the box, given that all are more than `apart` from each other."""
    for _ in range(MAX_DRAWS):
        layouts = world.box * random.uniform(*span, (LAYOUTS_PER_DRAW, world.balls, 2))
        if (fits := _closest(layouts) > apart).any():
            return layouts[fits.argmax()]
    raise PermanenceError(f"{world.balls} balls of radius {world.radius} don't fit the box. Set a smaller radius.")


def _closest(positions: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(positions.shape[-2], 1)
    return np.linalg.norm(positions[..., first, :] - positions[..., second, :], axis=-1).min(axis=-1)


def _stays_apart_and_in_view(world: World, states: np.ndarray) -> bool:
    positions = states[..., :2]
    strays = np.count_nonzero((positions <= 0) | (positions >= world.box))
    return bool(strays < STRAY_SHARE * positions.size and _closest(positions).min() >= CLOSEST_PASS * world.radius)
