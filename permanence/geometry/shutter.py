"""A scene between its frames, for motion blur."""

from dataclasses import replace

import numpy as np

from permanence.geometry.scene import Scene

EXPOSURES = 8


def earlier(scene: Scene, share: float) -> Scene:
    """Each frame, that share of the way back to the one before. The first stays as it is."""
    return replace(scene, object_pose=_back(scene.object_pose, share), camera_pose=_back(scene.camera_pose, share))


def earlier_exposures(scene: Scene, shutter: float) -> list[Scene]:
    """What a blurred video is the mean of, besides the scene itself."""
    return [earlier(scene, shutter * step / (EXPOSURES - 1)) for step in range(1, EXPOSURES if shutter else 0)]


def _back(poses: np.ndarray, share: float) -> np.ndarray:
    from scipy.spatial.transform import Rotation  # slow to import, and seldom needed

    before = np.concatenate([poses[:1], poses[:-1]])
    steps = Rotation.from_matrix((before[..., :3, :3] @ poses[..., :3, :3].swapaxes(-1, -2)).reshape(-1, 3, 3))
    turns = Rotation.from_rotvec(share * steps.as_rotvec()).as_matrix().reshape(*poses.shape[:-2], 3, 3)
    between = poses + share * (before - poses)
    between[..., :3, :3] = turns @ poses[..., :3, :3]
    return between
