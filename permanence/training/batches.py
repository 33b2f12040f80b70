"""Where batches come from. Batch `n` depends only on the source and `n`, which is what makes resuming exact."""

from typing import Any

import torch


class Batches(torch.utils.data.Dataset):
    def __getstate__(self) -> dict[str, Any]:
        # Renderers stay behind; each loader worker builds its own.
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def finish(self, batch: dict[str, Any]) -> dict[str, Any]:
        """The part of making a batch that only the training process can do."""
        return batch
