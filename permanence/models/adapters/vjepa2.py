"""V-JEPA 2: the features that its predictor expects after the context, and those that its encoder finds."""

from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from permanence.models.adapters.loading import Checkpoint, imagenet_pixels, require, require_count
from permanence.models.devices import pick_device
from permanence.models.interface import Context

if TYPE_CHECKING:
    import torch


class VJEPA2:
    """Takes every k-th frame on both sides of the cut, with the least k that leaves at most `frames` of the future.

    It declares no `input_frames`: `embed` sees no context, so only the horizon can set a spacing that both sides share.
    """

    costly = True
    uses_actions = False
    trained_on = "videos and images, without actions"
    supervision = "pretrained: videos, no labels"

    def __init__(
        self,
        checkpoint: str = "facebook/vjepa2-vitl-fpc64-256",
        revision: str | None = None,
        size: int | None = None,
        frames: int = 16,
        device: str | None = None,
    ) -> None:
        transformers = require("transformers", "pretrained")
        self.device, source = pick_device(device), Checkpoint(checkpoint, revision)
        config = source.load(transformers.VJEPA2Config)
        size = config.crop_size if size is None else size
        require_count("size", size, config.patch_size)
        require_count("frames", frames, config.tubelet_size)
        config.crop_size = size  # attention works out each token's row, column and time from this, not from the input
        self.network = source.load_network(transformers.VJEPA2Model, config=config, dtype="float32")
        self.network.to(self.device).requires_grad_(False)
        # Only mask token 0 was trained, and transformers always takes token 1.
        tokens = self.network.predictor.embeddings.mask_tokens
        tokens[1:] = tokens[0]
        self.frames, self.tubelet, self.patches = frames, config.tubelet_size, (size // config.patch_size) ** 2
        self.input_size, self.weights_hash = (size, size), source.hash
        self.about: dict[str, Any] = source.about | {"size": size, "mask_token": 0}

    def anticipate(self, context: Context) -> np.ndarray:
        import torch

        past, future = self._past(context.frames.shape[1], context.horizon), self._future(context.horizon)
        # The encoder gets the context alone. The model's own call with masks would encode the future with it.
        features = self._encode(context.frames[:, past])
        known, wanted = features.shape[1], len(future) // self.tubelet * self.patches
        places = torch.arange(known + wanted, device=self.device).expand(len(features), -1)
        self.about |= {"context_frames": past, "future_frames": future}
        self.about |= {"context_tokens": known, "future_tokens": wanted}
        expected = self.network.predictor(features, [places[:, :known]], [places[:, known:]])
        return expected.last_hidden_state.cpu().numpy()

    def embed(self, future: np.ndarray) -> np.ndarray:
        from torch.nn.functional import layer_norm

        features = self._encode(future[:, self._future(future.shape[1])])
        return layer_norm(features, features.shape[-1:]).cpu().numpy()  # as the predictor's targets were in training

    def _encode(self, clips: np.ndarray) -> "torch.Tensor":
        return self.network.encoder(imagenet_pixels(clips, self.device)).last_hidden_state

    # The encoder joins frames in pairs and would drop an odd one, so the frame farthest from the cut is repeated.
    def _past(self, length: int, horizon: int) -> list[int]:
        chosen = list(range(length - 1, -1, -ceil(horizon / self.frames)))
        return (chosen + chosen[-1:] * (-len(chosen) % self.tubelet))[::-1]

    def _future(self, horizon: int) -> list[int]:
        step = ceil(horizon / self.frames)
        chosen = list(range(step - 1, horizon, step))
        return chosen + chosen[-1:] * (-len(chosen) % self.tubelet)
