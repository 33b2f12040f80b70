"""A model behind an OpenAI-compatible server. Each answer is paid for once, and then read from the cache."""

import base64
import io
import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from permanence.errors import PermanenceError
from permanence.files import cache_folder, fingerprint, write_text
from permanence.models.adapters.loading import require, require_count, require_mapping
from permanence.models.adapters.wording import TEMPLATE, worded

if TYPE_CHECKING:
    from permanence.models.interface import Context, Question


class ChatAPI:
    """`checkpoint` is the server's name for the model. `revision` is a label: a new one asks everything again."""

    costly = True
    uses_actions = False
    trained_on = supervision = "unknown"

    def __init__(
        self,
        checkpoint: str,
        revision: str | None = None,
        base_url: str | None = None,
        key_variable: str = "OPENAI_API_KEY",
        size: int = 512,
        frames: int = 8,
        request: dict[str, Any] | None = None,
        retries: int = 8,
    ) -> None:
        openai = require("openai", "chat")
        require_count("size", size)
        require_count("frames", frames)
        require_count("retries", retries)
        # No default server: frames and a key go only where the user said.
        self.server = str(base_url or os.environ.get("OPENAI_BASE_URL", "")).rstrip("/")
        if not self.server.startswith(("http://", "https://")):
            raise PermanenceError("Name the server with --model-arg base_url=https://HOST/v1, or set OPENAI_BASE_URL.")
        if "@" in self.server or "?" in self.server:
            raise PermanenceError("Results record base_url, so it may hold no password or query. Leave them out.")
        if not (key := os.environ.get(str(key_variable), "").strip()):
            # The variable is not named here, in case the key itself was given as its name.
            raise PermanenceError(
                "There is no key in the environment. Set OPENAI_API_KEY, or the variable that --model-arg "
                "key_variable names. For a server that needs no key, set it to 'unused'."
            )
        self.client = openai.OpenAI(base_url=self.server, api_key=key, max_retries=retries)
        self.model, self.revision, self.extra = str(checkpoint), revision, require_mapping("request", request)
        self.folder = cache_folder("answers")
        self.input_size, self.input_frames = (size, size), frames
        self.weights_hash = self.model if revision is None else f"{self.model}@{revision}"
        self.about: dict[str, Any] = {"checkpoint": self.model, "revision": revision, "server": self.server}
        self.about |= {"template": TEMPLATE, "request": self.extra}

    def answer(self, context: "Context", questions: Sequence["Question"]) -> list[str]:
        return [self._ask(context.frames[row], worded(context, row, one)) for row, one in enumerate(questions)]

    def _ask(self, frames: np.ndarray, text: str) -> str:
        images = [{"type": "image_url", "image_url": {"url": _png_url(frame)}} for frame in frames]
        messages = [{"role": "user", "content": [*images, {"type": "text", "text": text}]}]
        request = {"model": self.model, "messages": messages, "extra_body": self.extra}
        path = self.folder / f"{fingerprint(self.server, self.revision, request)}.json"
        if not path.is_file():
            write_text(path, json.dumps(self._send(request)))
        reply = json.loads(path.read_text(encoding="utf-8"))
        self.about |= {"frames": len(frames), "answered_by": reply["model"]}
        self.about["most_tokens"] = max(self.about.get("most_tokens", 0), reply["tokens"])
        return reply["text"]

    def _send(self, request: dict[str, Any]) -> dict[str, Any]:
        import openai

        try:
            reply = self.client.chat.completions.create(**request)
        except (openai.APIError, json.JSONDecodeError) as error:
            raise self._failure(str(error)) from None
        if not getattr(reply, "choices", None):  # some gateways send their errors with status 200
            raise self._failure(f"its reply is no chat completion: {reply}")
        tokens = (reply.usage and reply.usage.prompt_tokens) or 0
        return {"text": reply.choices[0].message.content or "", "model": reply.model, "tokens": tokens}

    def _failure(self, cause: str) -> PermanenceError:
        cause = cause.replace(self.client.api_key, "[key]")[:400]  # a server may quote the key that it refuses
        return PermanenceError(
            f"{self.server} gave no answer for {self.model} ({cause}). Check base_url, checkpoint and the key, then "
            "run again: the answers so far are kept."
        )


def _png_url(frame: np.ndarray) -> str:
    stream = io.BytesIO()
    Image.fromarray(frame).save(stream, "PNG")
    return f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
