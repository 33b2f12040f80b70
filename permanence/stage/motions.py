"""One object slides. A straight line stands in for PyBullet until a scene looks worth simulating."""

import math
from dataclasses import dataclass

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.scene import Scene
from permanence.physics import bullet
from permanence.stage.layouts import OCCLUDER, TARGET
from permanence.stage.parts import draw_signed
from permanence.stage.suite import Suite

SETTLING_SECONDS = 0.25


@dataclass(frozen=True)
class Slide:
    slot: int
    start: np.ndarray  # world from object in frame 0
    velocity: np.ndarray

    def estimate(self, scene: Scene, suite: Suite) -> Scene:
        poses = np.tile(self.start, (suite.frames, 1, 1))
        poses[:, :3, 3] += _travel(self.velocity, suite, np.arange(suite.frames)[:, None])
        return scene.with_slot(self.slot, scene.object_id[self.slot], poses)

    def simulate(self, scene: Scene, suite: Suite, assets: AssetSet) -> Scene:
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


def draw_slide(suite: Suite, standing: Scene, rng: np.random.Generator) -> Slide | None:
    """A crossing passes its place in the layout at the key frame. A departure starts from it."""
    motion = suite.motion
    if motion.kind == "none":
        return None
    slot = OCCLUDER if motion.kind == "occluder_crosses" else TARGET
    start = standing.object_pose[0, slot].copy()
    eye = standing.camera_pose[0 if motion.kind == "target_leaves" else suite.key_frame, :3, 3]
    heading = math.atan2(eye[1], eye[0]) + math.radians(90 + draw_signed(rng, motion.slant_degrees))
    velocity = draw_signed(rng, motion.speed) * np.array([math.cos(heading), math.sin(heading), 0])
    if motion.kind != "target_leaves":
        start[:3, 3] -= _travel(velocity, suite, suite.key_frame)
    return Slide(slot, start, velocity)


def _travel(velocity: np.ndarray, suite: Suite, frame: np.ndarray | int) -> np.ndarray:
    braking = suite.motion.friction * bullet.GRAVITY / max(float(np.linalg.norm(velocity)), 1e-9)
    seconds = np.minimum(frame / suite.fps, 1 / braking if braking else np.inf)
    return velocity * (seconds - braking * seconds**2 / 2)
