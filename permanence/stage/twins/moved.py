"""Where is it?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from permanence.geometry.scene import EMPTY, Scene
from permanence.stage.scenario import Scenario
from permanence.stage.twins import Pair, TwinKind, Wording

if TYPE_CHECKING:
    from permanence.stage.rules import Judge

METRES, LEAST_METRES = (0.065, 0.10), 0.06
TRIES = 3
CLEAR_METRES = 0.04  # the least difference that a question is asked about


class Moved(TwinKind):
    name, score, rank = "moved", "where", 2
    change = "the target stands elsewhere"

    def candidates(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Iterator[Scenario]:
        """Along the last line of sight, which keeps it hidden. Nearer or farther, so neither gives a twin away."""
        scene, target, last = scenario.scene, scenario.target, judge.suite.context - 1
        sight = (scene.object_pose[last, target, :3, 3] - scene.camera_pose[last, :3, 3]) * [1, 1, 0]
        for distance in rng.uniform(*METRES, TRIES):
            for sign in rng.permutation([-1, 1]):
                poses = scene.object_pose[:, target].copy()
                poses[:, :3, 3] += sign * distance * sight / np.linalg.norm(sight)
                yield scenario.showing(scene.with_slot(target, scene.object_id[target], poses))

    def explains(self, own: Scene, twin: Scene, target: int) -> bool:
        shift = np.linalg.norm((twin.object_pose - own.object_pose)[:, target, :3, 3], axis=-1)
        return bool(twin.object_id[target] == own.object_id[target] and shift.min() >= LEAST_METRES)

    def question(self, pair: Pair) -> Wording | None:
        """By the order in depth if that changes, and else by the distance from the nearest object that tells."""
        target, name = pair.target, pair.name(pair.own, pair.target)
        places = np.stack([scene.object_pose[-1, :, :2, 3] for scene in (pair.own, pair.twin)])  # on the floor
        depths = np.linalg.norm(places - pair.own.camera_pose[-1, :2, 3], axis=2)
        distances = np.linalg.norm(places - places[:, target, None], axis=2)
        slots = [slot for slot in np.argsort(distances.min(axis=0)).tolist() if pair.own.object_id[slot] != EMPTY]
        names = {slot: pair.name(pair.own, slot) for slot in slots}
        landmarks = [slot for slot in slots if slot != target and list(names.values()).count(names[slot]) == 1]
        for slot in landmarks:
            ahead = depths[:, slot] - depths[:, target]
            if ahead.prod() < 0 and np.abs(ahead).min() > CLEAR_METRES / 2:
                text = "At the end of the video, which of these is nearer to the camera, whether or not it can be seen?"
                return Wording(text, *(name if lead > 0 else names[slot] for lead in ahead))
        for slot in landmarks:
            if np.ptp(distances[:, slot]) > CLEAR_METRES:
                text = f"At the end of the video, how far is {name} from {names[slot]}, from centre to centre?"
                return Wording(text, *(f"about {100 * metres:.0f} cm" for metres in distances[:, slot]))
        return None
