"""Validation, and TensorBoard's curves and sample predictions."""

from pathlib import Path

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from permanence.models.trainable import Trainable
from permanence.training.sources import Sources

SHOWN_EPISODES = 4


def loss_terms(model: Trainable, batch: dict, device: torch.device) -> dict[str, torch.Tensor]:
    """Mixed precision on CUDA. With bfloat16's range, no loss scaling is needed."""
    tensors = {key: torch.as_tensor(value).to(device, non_blocking=True) for key, value in batch.items()}
    if not model.reads_states:
        tensors.pop("state", None)
    mixed = device.type == "cuda" and model.mixed_precision and torch.cuda.is_bf16_supported(including_emulation=False)
    with torch.autocast("cuda" if mixed else "cpu", torch.bfloat16, enabled=mixed):
        terms = model.loss(tensors)
    return terms if isinstance(terms, dict) else {"loss": terms}


class Monitor:
    def __init__(self, folder: Path, first_step: int, sources: Sources, batches: int, device: torch.device) -> None:
        # Whatever a killed run logged past its checkpoint is dropped from the curves.
        self._writer = SummaryWriter(str(folder / "tensorboard"), purge_step=first_step + 1)
        made = [sources.validation.finish(sources.validation[index], torch.device("cpu")) for index in range(batches)]
        self._batches = [{key: np.asarray(value) for key, value in batch.items()} for batch in made]
        self._review, self._device = sources.review, device

    def log(self, group: str, values: dict[str, float], step: int) -> None:
        for name, value in values.items():
            self._writer.add_scalar(f"{group}/{name}", value, step)

    @torch.no_grad()
    def validate(self, model: Trainable, step: int) -> dict[str, float]:
        model.eval()
        torch.manual_seed(0)
        terms = [loss_terms(model, batch, self._device) for batch in self._batches]
        values = {name: float(np.mean([float(batch[name]) for batch in terms])) for name in terms[0]}
        scores, videos = zip(*(self._review(model, batch) for batch in self._batches), strict=True)
        values |= {name: float(np.mean([batch[name] for batch in scores])) for name in scores[0]}
        if videos[0]:
            truth, predicted = videos[0]
            self._show(truth, predicted, step)
        self.log("val", values, step)
        self._writer.flush()
        model.train()
        return values

    def _show(self, truth: np.ndarray, predicted: np.ndarray, step: int) -> None:
        pairs = zip(truth[:SHOWN_EPISODES], predicted[:SHOWN_EPISODES], strict=True)
        picture = np.vstack([np.hstack(list(frames)) for pair in pairs for frames in pair])
        self._writer.add_image("val/truth_above_prediction", picture.clip(0, 1), step, dataformats="HWC")

    def close(self) -> None:
        self._writer.close()
