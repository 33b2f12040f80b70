"""One object slides. A straight line stands in for PyBullet until a scene looks worth simulating."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.scene import Scene
from permanence.physics import bullet
from permanence.stage.motions import MotionKind
from permanence.stage.parts import draw_signed
from permanence.stage.scenario import OCCLUDER, TARGET, Scenario

if TYPE_CHECKING:
    from permanence.stage.rules import Judge
    from permanence.stage.suite import Suite

SETTLING_SECONDS = 0.25


@dataclass(frozen=True)
class Slide:
    slot: int
    start: np.ndarray  # world from object in frame 0
    velocity: np.ndarray

    def estimate(self, scene: Scene, suite: "Suite") -> Scene:
        poses = np.tile(self.start, (suite.frames, 1, 1))
        poses[:, :3, 3] += _travel(self.velocity, suite, np.arange(suite.frames)[:, None])
        return scene.with_slot(self.slot, scene.object_id[self.slot], poses)

    def simulate(self, scene: Scene, suite: "Suite", assets: AssetSet) -> Scene:
        """The rules keep it clear of the others, so it is simulated alone."""
        item, poses = assets.objects[scene.object_id[self.slot]], []
        with bullet.simulation(suite.motion.friction) as world:
            body = world.add(item.hull, item.mass, self.start)
            world.run(SETTLING_SECONDS)
            world.push(body, self.velocity)
            for _ in range(suite.frames):
                poses.append(world.pose(body))
                world.run(1 / suite.fps)
        return scene.with_slot(self.slot, scene.object_id[self.slot], np.array(poses))


class TargetCrosses(MotionKind):
    """It passes its place in the layout at the key frame."""

    name, mover = "target_crosses", TARGET

    def act(self, standing: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | str:
        suite, slot = judge.suite, standing.roles[self.mover]
        velocity = _draw_velocity(standing.scene.camera_pose[suite.key_frame], suite, rng)
        start = standing.scene.object_pose[0, slot].copy()
        start[:3, 3] -= _travel(velocity, suite, suite.key_frame)
        return _perform(Slide(slot, start, velocity), standing, judge, judge.episode)


class OccluderCrosses(TargetCrosses):
    name, mover, roles = "occluder_crosses", OCCLUDER, (TARGET, OCCLUDER)


class TargetLeaves(MotionKind):
    """It starts from its place in the layout, which the camera then hides and shows again."""

    name, target_remains = "target_leaves", False

    def act(self, standing: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | str:
        velocity = _draw_velocity(standing.scene.camera_pose[0], judge.suite, rng)
        slide = Slide(standing.target, standing.scene.object_pose[0, standing.target].copy(), velocity)
        return judge.episode(standing) or _perform(slide, standing, judge, judge.departure)


def _perform(
    slide: Slide, standing: Scenario, judge: "Judge", check: Callable[[Scenario], str | None]
) -> Scenario | str:
    moving = replace(standing, scene=slide.estimate(standing.scene, judge.suite), origin=standing)
    if failure := check(moving):
        return failure
    moving = moving.showing(slide.simulate(standing.scene, judge.suite, judge.assets))
    return check(moving) or moving


def _draw_velocity(world_from_camera: np.ndarray, suite: "Suite", rng: np.random.Generator) -> np.ndarray:
    """Across that camera's line of sight."""
    x, y = world_from_camera[:2, 3]
    heading = math.atan2(y, x) + math.radians(90 + draw_signed(rng, suite.motion.slant_degrees))
    return draw_signed(rng, suite.motion.speed) * np.array([math.cos(heading), math.sin(heading), 0])


def _travel(velocity: np.ndarray, suite: "Suite", frame: np.ndarray | int) -> np.ndarray:
    braking = suite.motion.friction * bullet.GRAVITY / max(float(np.linalg.norm(velocity)), 1e-9)
    seconds = np.minimum(frame / suite.fps, 1 / braking if braking else np.inf)
    return velocity * (seconds - braking * seconds**2 / 2)
