"""A few trial calls, to find what would make a model's scores mislead."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from permanence.benchmark.episodes import Episode, Video

if TYPE_CHECKING:
    from permanence.benchmark.players.harness import Harness

PROBE_EPISODES = 3
TOLERANCE = 3e-4  # relative; above what another order of float sums does


def probe(harness: "Harness", episodes: Sequence[Episode]) -> list[str]:
    """Warnings about a model. An output that cannot be scored raises InterfaceError."""
    warnings = []
    for request in harness.requests if episodes else ():
        for key, rows in request.plan(harness.task, episodes)[:1]:
            asked = [episodes[row] for row in rows]
            call, first = harness.call(request, key, asked, "probe"), harness.ask(request, key, asked, "probe")
            if differ(first, harness.ask(request, key, asked, "probe")):
                warnings.append(
                    f"{call.source} gave another answer to a repeated call. Noise that the harness cannot seed lowers "
                    "the twin scores. Draw it from context.seeds, or average it out with --samples K."
                )
            elif len(asked) > 1 and differ(first[:1], harness.ask(request, key, asked[:1] * len(asked), "probe")):
                warnings.append(
                    f"{call.source} depends on the rest of the batch, so scores will change with --batch-size. Put the "
                    "model in eval mode and draw each episode's noise from context.seeds, or average it out with "
                    "--samples K."
                )
            warnings += request.caveats(call, first)
    return warnings


def differ(a: np.ndarray, b: np.ndarray) -> bool:
    a, b = (np.nan_to_num(values.astype(float), posinf=0, neginf=0) for values in (a, b))
    return bool(np.square(a - b).mean() > TOLERANCE**2 * np.square(a).mean())


def window(harness: "Harness", episode: Episode) -> list[int] | None:
    """The context frames that change the output of the model's first method. None if that changes by itself."""
    request = harness.requests[0]
    for key, _ in request.plan(harness.task, [episode])[:1]:

        def output(frame: int | None, key: tuple[str, ...] = key) -> np.ndarray:
            videos = {kind: _inverted(video, frame) for kind, video in episode.videos.items()}
            return harness.ask(request, key, [replace(episode, videos=videos)], "probe")

        plain = output(None)
        repeats = np.array_equal(plain, output(None), equal_nan=True)
        # Where it repeats exactly, even a faint influence counts.
        changed = (lambda a, b: not np.array_equal(a, b, equal_nan=True)) if repeats else differ
        if not changed(plain, output(None)):
            return [frame for frame in range(harness.task.context) if changed(plain, output(frame))]
    return None


def _inverted(video: Video, frame: int | None) -> Video:
    context = video.context.copy()
    if frame is not None:
        context[frame] = 255 - context[frame, :, ::-1]
    return Video(context, video.future)
