"""A video generator of diffusers, which continues the context if it can, and else its last frame."""

import inspect
from typing import Any

import numpy as np
from PIL import Image

from permanence.console import notice
from permanence.errors import PermanenceError
from permanence.models.adapters.loading import Checkpoint, require, require_count, require_mapping
from permanence.models.devices import pick_device
from permanence.models.interface import Context


class Diffusers:
    """`pipeline` names a class of diffusers, and `call` holds more arguments for it, such as `num_inference_steps`."""

    costly = True
    uses_actions = False
    trained_on = "videos with captions, without actions"
    supervision = "pretrained: videos, captions"

    def __init__(
        self,
        checkpoint: str,
        revision: str | None = None,
        pipeline: str = "DiffusionPipeline",
        frames: int = 9,
        fps: float | None = None,
        call: dict[str, Any] | None = None,
        device: str | None = None,
    ) -> None:
        diffusers = require("diffusers", "diffusers")
        import torch

        require_count("frames", frames)
        self.call = require_mapping("call", call)
        if not hasattr(getattr(diffusers, str(pipeline), None), "from_pretrained"):
            raise PermanenceError(f"diffusers has no pipeline {pipeline!r}. Name one such as LTXConditionPipeline.")
        place, source = pick_device(device), Checkpoint(checkpoint, revision)
        dtype = torch.float32 if place.type == "cpu" else torch.bfloat16
        self.pipeline = source.load(getattr(diffusers, pipeline), dtype=dtype).to(place)
        self.pipeline.set_progress_bar_config(disable=True)

        name = type(self.pipeline).__name__
        takes = {key: one.default for key, one in inspect.signature(self.pipeline.__call__).parameters.items()}
        # One that takes a video but no image restyles the video, and doesn't continue it.
        if not {"image", "prompt", "num_frames"} <= takes.keys():
            raise PermanenceError(
                f"{name} cannot continue frames from a prompt. Name one that can, as in --model-arg "
                "pipeline=LTXConditionPipeline."
            )
        if strangers := sorted(self.call.keys() - takes.keys()):
            raise PermanenceError(f"{name} takes no {strangers[0]!r}. Check --model-arg call.")
        takes |= self.call
        self.input_size = (takes.get("height"), takes.get("width"))
        if not all(isinstance(side, int) for side in self.input_size):
            raise PermanenceError(f"""{name} has no size. Give --model-arg 'call={{"height": 480, "width": 720}}'.""")

        # The autoencoder takes step × k + 1 frames. Pipelines cut other clips short, some at the recent end.
        known = vars(self.pipeline)
        self.step = known.get("vae_temporal_compression_ratio") or known.get("vae_scale_factor_temporal") or 1
        most = frames if "video" in takes else 1
        if latents := takes.get("num_latent_conditional_frames"):  # Cosmos Predict 2.5 reads exactly this many
            most = (latents - 1) * self.step + 1 if most > 1 else 1
        self.input_frames = (most - 1) // self.step * self.step + 1
        self.fps: Any = (takes.get("frame_rate") or takes.get("fps")) if fps is None else fps
        if self.input_frames == 1:
            if not isinstance(self.fps, int | float) or self.fps <= 0:
                raise PermanenceError(f"Say how many frames a second {name} makes, as in --model-arg fps=16.")
            notice(f"{name} gets only the last frame, so it scores at chance wherever the target is hidden in it.")
        if fps is not None:
            self.call = {key: fps for key in ("frame_rate", "fps") if key in takes} | self.call
        self.weights_hash = source.hash
        self.about: dict[str, Any] = source.about | {"pipeline": name, "call": self.call, "dtype": str(dtype)}
        self.about |= {"template": "{prompt}", "frames": self.input_frames}

    def predict(self, context: Context) -> np.ndarray:
        import torch

        # A clip is continued at its own spacing, whatever rate the generator takes it for.
        given = self.input_frames
        rate = context.fps if given > 1 else self.fps
        ahead = np.arange(1, context.horizon + 1) * rate / context.horizon_fps
        wanted = given - 1 + np.floor(ahead + 0.5).astype(int).clip(min=1)  # the output begins with the given frames
        length = int(wanted[-1] + -wanted[-1] % self.step + 1)
        height, width = self.input_size
        options = {"height": height, "width": width, "num_frames": length} | self.call | {"output_type": "np"}
        self.about |= {"frames_generated": options["num_frames"], "frames_kept": wanted.tolist(), "fps": float(rate)}

        futures = []
        for frames, prompt, seed in zip(context.frames, context.prompt, context.seeds, strict=True):
            clip = [Image.fromarray(frame) for frame in frames]
            # A list of one clip: LTX-Video would read a flat list as many clips of one frame.
            start = {"video": [clip]} if given > 1 else {"image": clip[-1]}
            generator = torch.Generator().manual_seed(int(seed))
            video = self.pipeline(**start, prompt=prompt, generator=generator, **options).frames[0]
            if len(video) <= wanted[-1]:
                raise PermanenceError(
                    f"The pipeline made {len(video)} frames, and the horizon needs {length}. Raise num_frames in "
                    "--model-arg call, or lower --horizon."
                )
            futures.append((video[wanted].clip(0, 1) * 255).round().astype(np.uint8))
        return np.stack(futures)
