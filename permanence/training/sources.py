"""What a run asks of a kind of world, and the data that it gets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from permanence.data.dataset import Dataset
from permanence.data.recipe import Arrays
from permanence.data.spec import DataSpec
from permanence.models.interface import DataInfo
from permanence.models.trainable import Trainable
from permanence.training.batches import Batches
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
