"""What a run asks of a kind of world, and the data that it gets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from permanence.data.dataset import Dataset
from permanence.data.recipe import Arrays
from permanence.data.spec import DataSpec
from permanence.models.interface import DataInfo
from permanence.models.trainable import Trainable
from permanence.training.batches import Batches, InTurn
from permanence.training.config import Config

# Of one validation batch: some of the benchmark's scores, and true and predicted videos in [0, 1] if there are any.
Review = tuple[dict[str, float], tuple[np.ndarray, np.ndarray] | None]


@dataclass(frozen=True)
class Order:
    model: type[Trainable]
    config: Config
    spec: DataSpec
    validation: Dataset | None  # None: make the val split


@dataclass(frozen=True)
class Sources:
    training: Batches
    validation: Batches
    review: Callable[[Trainable, Arrays], Review]
    info: DataInfo
    description: str
    identity: str  # changes with the data, so that a run never resumes on other data


def mixed(parts: Sequence[Sources]) -> Sources:
    first, *others = parts
    if not others:
        return first
    names = tuple(dict.fromkeys(name for part in parts for name in part.info.object_names))
    return Sources(
        InTurn([part.training for part in parts]),
        InTurn([part.validation for part in parts]),
        first.review,
        replace(first.info, object_names=names),
        ", ".join(dict.fromkeys(part.description for part in parts)),
        ", ".join(part.identity for part in parts),
    )
