"""DINOv2 as a bag of frames: a future is surprising when its frames look like none of the context's."""

from collections import OrderedDict
from hashlib import sha256
from typing import Any

import numpy as np

from permanence.models.adapters.loading import Checkpoint, imagenet_pixels, require, require_count
from permanence.models.devices import pick_device
from permanence.models.interface import Context

FRAMES_KEPT = 8192  # 13 MB of the small model's features
FRAMES_AT_ONCE = 16


class DINOv2:
    costly = True
    uses_actions = False
    trained_on = "still images"
    supervision = "pretrained: images, no labels"

    def __init__(
        self,
        checkpoint: str = "facebook/dinov2-small",
        revision: str | None = None,
        size: int = 224,
        device: str | None = None,
    ) -> None:
        transformers = require("transformers", "pretrained")
        self.device, source = pick_device(device), Checkpoint(checkpoint, revision)
        self.network = source.load_network(transformers.Dinov2Model, dtype="float32")
        self.network.to(self.device).requires_grad_(False)
        require_count("size", size, self.network.config.patch_size)
        self.input_size, self.weights_hash = (size, size), source.hash
        self.about: dict[str, Any] = source.about | {"size": size, "feature": "class token"}
        self._kept: OrderedDict[bytes, np.ndarray] = OrderedDict()

    def surprise(self, context: Context, future: np.ndarray) -> np.ndarray:
        """The mean, over the future's frames, of the cosine distance to the nearest frame of the context."""
        self.about |= {"context_frames": context.frames.shape[1], "future_frames": future.shape[1]}
        pairs = zip(context.frames, future, strict=True)
        return np.array([1 - (self._features(new) @ self._features(old).T).max(axis=1).mean() for old, new in pairs])

    def _features(self, frames: np.ndarray) -> np.ndarray:
        """Unit vectors. Each context meets several futures, and twins share frames, so they are kept by content."""
        keys = [sha256(frame.tobytes()).digest() for frame in frames]
        unseen = list({key: place for place, key in enumerate(keys) if key not in self._kept}.values())
        for start in range(0, len(unseen), FRAMES_AT_ONCE):
            places = unseen[start : start + FRAMES_AT_ONCE]
            tokens = self.network(imagenet_pixels(frames[places], self.device)).pooler_output.cpu().numpy()
            for place, token in zip(places, tokens, strict=True):
                self._kept[keys[place]] = token / np.linalg.norm(token)
        features = np.array([self._kept[key] for key in keys], np.float64)
        for key in keys:
            self._kept.move_to_end(key)
        while len(self._kept) > FRAMES_KEPT:
            self._kept.popitem(last=False)
        return features
