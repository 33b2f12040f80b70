"""The options of `train`, beside those of the data."""

import math
from dataclasses import dataclass
from pathlib import Path

from permanence.data.spec import GROUND_TRUTH
from permanence.errors import PermanenceError
from permanence.options import option

NOT_FOR_TRAINING = ("split", "twins", "see_through", *GROUND_TRUTH)


@dataclass(frozen=True)
class TrainOptions:
    data: str | Path | None = option(None, "A dataset to train on, instead of drawing a suite on the fly.", Path)
    val_data: str | Path | None = option(None, "A dataset to validate on. Default: draw the val split.", Path)
    steps: int | None = option(None, "The budget in steps. Default: the preset's.", int)
    minutes: float | None = option(None, "The budget in minutes.", float)
    preset: str | None = option(None, "The configuration: cpu (the default), long, full, gpu, tiny, or the run's own.")
    device: str | None = option(None, "Where the model runs: cpu, cuda, cuda:1 or mps.")
    workers: int = option(0, "Extra processes that make batches.", int)
    force: bool = option(False, "Start over.", bool)

    def __post_init__(self) -> None:
        if self.steps is not None and self.minutes is not None:
            raise PermanenceError("Give --steps or --minutes, not both.")
        budgets = [budget for budget in (self.steps, self.minutes) if budget is not None]
        if self.workers < 0 or not all(0 < budget < math.inf for budget in budgets):
            raise PermanenceError("--steps and --minutes must be above zero, and --workers not below it.")
