"""Pairs of views of known objects among unknown ones, for object-centred training. They come from no suite."""

import math
from dataclasses import replace

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.camera import Pinhole
from permanence.geometry.poses import invert, look_at, pose, yaw_rotation
from permanence.geometry.scene import EMPTY, Scene
from permanence.render.raster import RasterRenderer
from permanence.stage.families.placed.keys import Layout
from permanence.stage.families.placed.layouts import Placer
from permanence.stage.family import Suite
from permanence.stage.rooms import bare_room, furnished, towards_light
from permanence.training.clutter import FLAT_METRES, random_solids

COUNT_ODDS = (0.05, 0.2, 0.5, 0.15, 0.1)  # of one to five objects
RADIUS, HEIGHT, AIM_OFFSET = (0.48, 1.05), (0.01, 0.32), (0.1, 0.1, 0.08)
LINED_UP_SHARE, LINED_UP_RADIANS = 0.6, 0.22
GLANCE_SHARE, GLANCE_RADIANS = 0.2, 0.5
SCENERY_SHARE, NOISE = 0.12, 8.0
ROOM_SHARE, NEAR_WALLS_SHARE, ANY_LIGHT_SHARE = 0.6, 0.4, 0.4
ABOVE_SHARE, ABOVE_DISTANCE, ABOVE_RADIANS = 0.45, (0.6, 1.15), (0.15, 0.85)  # of views that look down from farther off
CLUTTERED_ROOM_SHARE, CLUTTERED_FLAT_SHARE, MOST_SOLIDS, SOLID_SPREAD = 0.85, 0.3, 7, 0.2
LIFTED_SHARE, LIFTED_METRES = 0.3, (0.03, 0.3)


class ViewMaker:
    def __init__(self, assets: AssetSet, camera: Pinhole, rooms_of: Suite | None = None) -> None:
        """With `rooms_of`, most pairs stand in a room such as that suite's, and the rest keep the flat look."""
        self.assets, self.camera, self._rooms_of = assets, camera, rooms_of
        solids = random_solids()
        self._all = replace(assets, objects=(*assets.pool, *solids), props=len(solids))
        # A renderer packs its meshes anew whenever the look changes, so each look has its own.
        self._flat = RasterRenderer(self._all, camera)
        self._in_rooms = RasterRenderer(self._all, camera) if rooms_of else self._flat
        self._placer = Placer(Layout(kind="scattered", gap=0.002), assets, 3)

    def make(self, pairs: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """P pairs of frames, and one row for each of the S known objects that stand in them.

        A pixel's `label` is its known object's number from 1, or 0. `thing` marks the unknown ones that are not flat.
        """
        frames, subjects = [], []
        for pair in range(pairs):
            scene = self._scene(rng)
            known = len(scene.object_id)
            in_room = self._rooms_of is not None and rng.random() < ROOM_SHARE
            if rng.random() < (CLUTTERED_ROOM_SHARE if in_room else CLUTTERED_FLAT_SHARE):
                scene = self._cluttered(scene, rng)
            drawn = self._in_rooms.draw(self._in_a_room(scene, rng)) if in_room else self._flat.draw(scene)
            noise = rng.normal(0, NOISE * rng.random(), drawn.rgb.shape) if rng.random() < SCENERY_SHARE else 0
            rgb = np.clip(drawn.rgb.astype(np.int16) + noise, 0, 255).astype(np.uint8)
            labels, things = np.zeros(1 + len(scene.object_id), int), np.zeros(1 + len(scene.object_id), bool)
            labels[1 : 1 + known] = scene.object_id[:known] + 1
            things[1 + known :] = [self._all.objects[item].size[2] > FLAT_METRES for item in scene.object_id[known:]]
            frames.append({"rgb": rgb, "label": labels[drawn.segmentation], "thing": things[drawn.segmentation]})
            subjects += [self._subject(scene, slot, pair, drawn.visibility) for slot in range(known)]
        arrays = {key: np.stack([row[key] for row in rows]) for rows in (frames, subjects) for key in rows[0]}
        return arrays | {
            "intrinsics": self.camera.intrinsics.astype(np.float32),
            "radii": np.array([item.radius for item in self.assets.pool], np.float32),
            "centre_heights": self.assets.stand_from_object[: len(self.assets.pool), 2, 3].astype(np.float32),
        }

    def _subject(self, scene: Scene, slot: int, pair: int, visibility: np.ndarray) -> dict[str, np.ndarray]:
        """One object alone and evenly lit. Its upright frame has its centre, and the axes that it stands in."""
        item = scene.object_id[slot]
        only = np.where(np.arange(len(scene.object_id)) == slot, item, EMPTY)
        alone = self._flat.draw(replace(scene, object_id=only, table_yaw=None, light=None, room=None))
        object_from_upright = pose(self.assets.stand_from_object[item, :3, :3].T, np.zeros(3))
        camera_from_upright = invert(scene.camera_pose) @ scene.object_pose[:, slot] @ object_from_upright
        return {
            "pair": np.array(pair),
            "object": np.array(item),
            "camera_from_upright": camera_from_upright.astype(np.float32),
            "visibility": visibility[:, slot].astype(np.float32),
            "alone_rgb": alone.rgb,
            "alone_depth": alone.depth.astype(np.float32) / 1000,
            "background": np.array(scene.background, np.uint8),
        }

    def _cluttered(self, scene: Scene, rng: np.random.Generator) -> Scene:
        """Adds unknown solids. Some hang in the air, and a sheet may lie under a known object."""
        items, poses = list(scene.object_id), list(scene.object_pose[0])
        known, eyes = scene.object_pose[0, :, :3, 3], scene.camera_pose[:, :3, 3]
        for item in rng.integers(len(self.assets.pool), len(self._all.objects), rng.integers(MOST_SOLIDS) + 1):
            solid, spot = self._all.objects[item], np.append(rng.normal(0, SOLID_SPREAD, 2), 0)
            if solid.size[2] <= FLAT_METRES:
                spot[:2] = spot[:2] if rng.random() < 0.6 else rng.choice(known)[:2] + spot[:2] / 10
                spot[2] = 1e-4 * len(items)  # so that no two lie in one plane
            elif rng.random() < LIFTED_SHARE:
                spot[2] = rng.uniform(*LIFTED_METRES)
            if np.linalg.norm(eyes - spot, axis=1).min() > 2 * solid.radius:
                items.append(item)
                poses.append(pose(yaw_rotation(rng.uniform(0, math.tau)), spot) @ solid.stand_from_object)
        return replace(scene, object_id=np.array(items), object_pose=np.stack([poses, poses]))

    def _in_a_room(self, scene: Scene, rng: np.random.Generator) -> Scene:
        assert self._rooms_of
        bare = bare_room(scene.camera_pose[0], rng)
        if rng.random() < ANY_LIGHT_SHARE:
            bare = replace(bare, light=towards_light(rng.uniform(0, math.tau), rng.uniform(0.6, 1.55)))
        room = furnished(replace(scene, room=bare), self._all, rng, self._rooms_of.scenery.textures)
        if room.table_corners is not None and rng.random() < NEAR_WALLS_SHARE:
            room = replace(room, corners=np.hstack([room.table_corners, room.corners[:, 2:]]))
        return replace(scene, room=room)

    def _scene(self, rng: np.random.Generator) -> Scene:
        cast = rng.permutation(len(self.assets.pool))[: 1 + rng.choice(len(COUNT_ODDS), p=COUNT_ODDS)]
        poses = self._placer.place(cast, np.zeros(3), rng)
        # Most cameras look along the line through two objects, so that one covers the other.
        anchor, line = poses[0, :3, 3] * [0.6, 0.6, 0], poses[0, :3, 3] - poses[-1, :3, 3]
        lined_up = math.atan2(line[1], line[0]) + rng.normal(0, LINED_UP_RADIANS, 2) + math.pi * rng.integers(2, size=2)
        angle = np.where(rng.random(2) < LINED_UP_SHARE, lined_up, rng.uniform(0, 2 * math.pi, 2))
        radius, height = rng.uniform(*RADIUS, 2), rng.uniform(*HEIGHT, 2)
        if rng.random() < ABOVE_SHARE:
            distance, elevation = rng.uniform(*ABOVE_DISTANCE, 2), rng.uniform(*ABOVE_RADIANS, 2)
            radius, height = distance * np.cos(elevation), distance * np.sin(elevation)
        eye = anchor / 2 + np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
        aim = anchor / 2 + [0, 0, 0.09] + rng.uniform(-1, 1, (2, 3)) * AIM_OFFSET
        glance = rng.uniform(-GLANCE_RADIANS, GLANCE_RADIANS, 2) * (rng.random(2) < GLANCE_SHARE)
        red, green, blue = rng.integers(256, size=3).tolist()
        light = rng.normal(size=3) * [1, 1, 0] + [0, 0, 1]
        return Scene(
            cast,
            np.stack([poses, poses]),
            look_at(eye, aim, glance),
            (red, green, blue),
            rng.uniform(0, 2 * math.pi) if rng.random() < SCENERY_SHARE else None,
            light / np.linalg.norm(light) if rng.random() < SCENERY_SHARE else None,
        )
