"""A video-language model of transformers, which answers with the option whose letter it finds likeliest."""

from collections import OrderedDict
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from permanence.models.adapters.loading import Checkpoint, require, require_count, require_mapping
from permanence.models.adapters.wording import LETTERS, TEMPLATE, worded
from permanence.models.devices import pick_device

if TYPE_CHECKING:
    from permanence.models.interface import Context, Question

REPLY_START = "Answer:"  # written for the model, so that its next token is the letter
CLIPS_KEPT = 8  # more than an episode and its twins


class VLM:
    costly = True
    uses_actions = False
    trained_on = "text, images and videos, without actions"
    supervision = "pretrained: images, videos, text"

    def __init__(
        self,
        checkpoint: str = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
        revision: str | None = None,
        size: int = 512,
        frames: int = 8,
        processor: dict[str, Any] | None = None,
        device: str | None = None,
    ) -> None:
        transformers = require("transformers", "pretrained")
        require_count("size", size)
        require_count("frames", frames)
        settings = {"do_image_splitting": False} | require_mapping("processor", processor)
        self.device, source = pick_device(device), Checkpoint(checkpoint, revision)
        dtype = "float32" if self.device.type == "cpu" else "auto"
        self.network = source.load_network(transformers.AutoModelForImageTextToText, dtype=dtype)
        self.network.to(self.device).requires_grad_(False)
        # Frames go in as images, since a video processor would resample them. It would also need torchvision, so an
        # empty stand-in takes its place, in a subclass that accepts one.
        usual = transformers.PROCESSOR_MAPPING[type(self.network.config)]
        lenient = type(usual.__name__, (usual,), {"check_argument_for_proper_class": lambda *_: None})
        no_video = transformers.ImageProcessingMixin(num_frames=None, fps=None)
        self.processor = source.load(lenient, video_processor=no_video, **settings)
        self.input_size, self.input_frames, self.weights_hash = (size, size), frames, source.hash
        self.about: dict[str, Any] = source.about | {"template": TEMPLATE, "reply_start": REPLY_START}
        self.about |= {"processor": settings, "dtype": str(self.network.dtype)}
        self._seen: OrderedDict[bytes, Any] = OrderedDict()

    def answer(self, context: "Context", questions: Sequence["Question"]) -> list[str]:
        return [
            LETTERS[self.likelihoods(context.frames[row], worded(context, row, question), question.options).argmax()]
            for row, question in enumerate(questions)
        ]

    def likelihoods(self, frames: np.ndarray, text: str, options: Sequence[str]) -> np.ndarray:
        """The log-probability of each option's letter."""
        images = [{"type": "image", "image": Image.fromarray(frame)} for frame in frames]
        chat = [
            {"role": "user", "content": [*images, {"type": "text", "text": text}]},
            {"role": "assistant", "content": [{"type": "text", "text": REPLY_START}]},
        ]
        inputs = self.processor.apply_chat_template(
            chat, continue_final_message=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(self.device, self.network.dtype)
        self.about |= {"frames": len(frames), "pixel_values": list(inputs["pixel_values"].shape)}
        self.about["most_tokens"] = max(self.about.get("most_tokens", 0), inputs["input_ids"].shape[1])

        # Seeing is most of the work, and the same frames come with several questions.
        key = sha256(frames.tobytes()).digest()
        if (seen := self._seen.pop(key, None)) is not None:
            inputs = {name: value for name, value in inputs.items() if not name.startswith("pixel_")}
            inputs["mm_encoder_outputs"] = {"image": seen}
        output = self.network(**inputs, use_cache=False, logits_to_keep=1)
        self._seen[key] = output.get("image_outputs")
        if len(self._seen) > CLIPS_KEPT:
            self._seen.popitem(last=False)

        replies = [f"{REPLY_START} {letter}" for letter in LETTERS[: len(options)]]
        letters = [tokens[-1] for tokens in self.processor.tokenizer(replies, add_special_tokens=False)["input_ids"]]
        return output.logits[0, -1].float().log_softmax(0)[letters].cpu().numpy()
