"""Where batches come from. Batch `n` depends only on the source and `n`, which is what makes resuming exact."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch


class Batches(torch.utils.data.Dataset):
    def __getstate__(self) -> dict[str, Any]:
        # Renderers stay behind; each loader worker builds its own.
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def finish(self, batch: dict[str, Any], device: torch.device) -> dict[str, Any]:
        """The part of making a batch that only the training process can do, since it needs its `device`."""
        return batch


class InTurn(Batches):
    """Each batch is of one source, since suites differ in length."""

    def __init__(self, sources: Sequence[Batches]) -> None:
        self.sources = sources

    def __getitem__(self, index: int) -> dict[str, Any]:
        own_index, turn = divmod(index, len(self.sources))
        return self.sources[turn][own_index] | {"turn": np.array(turn)}

    def finish(self, batch: dict[str, Any], device: torch.device) -> dict[str, Any]:
        return self.sources[int(batch.pop("turn"))].finish(batch, device)
