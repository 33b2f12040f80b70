"""Predictions beyond what the benchmark scores."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from permanence.arena.drawing import draw
from permanence.benchmark.ball_players import BallPlayer, BallTask
from permanence.benchmark.entries import make_entries
from permanence.benchmark.outputs import as_array
from permanence.console import notice
from permanence.data.balls import Arrays, stacked
from permanence.models.balls import ball_context
from permanence.report.show import BALL_FPS, Strips, write_strips


def players_of(models: Mapping[str, str], task: BallTask, device: str | None) -> dict[str, BallPlayer]:
    return {entry.name: BallPlayer(entry, task) for entry in make_entries(models, None, None, 1, device)}


def long_tracks(player: BallPlayer, batch: Arrays, horizon: int) -> np.ndarray:
    """(B, context + horizon, balls, 2), however long the sequences are. Nothing is steered beyond their end."""
    unsteered = batch | {"action": np.pad(batch["action"], ((0, 0), (0, horizon)))}
    context = ball_context(player.model, unsteered, horizon, batch["episode_id"])
    return as_array(player.model.track(context), player.entry.name).astype(float)


def animate(players: Mapping[str, BallPlayer], task: BallTask, episode: int, path: Path) -> None:
    """One sequence beside each model's rollout: its frames in grey, or discs at its positions if it can't draw."""
    world, batch = task.source.world, stacked(task.source, [episode])
    rows = {"episode": batch["rgb"][0]}
    for name, player in players.items():
        answer = player.answer(batch)
        future = answer.get("predict")
        if future is None:
            future = draw(world, (answer["track"][:, world.context :] + 1) * world.box / 2)
        frames = np.concatenate([batch["rgb"][0, : world.context], future[0]]).astype(float)
        rows[name] = frames.sum(axis=3, keepdims=True).clip(0, 255).astype(np.uint8).repeat(3, axis=3)
    notice(f"Wrote {write_strips(Strips(f'{world.name} {episode}', world.context, rows), BALL_FPS, path)}.")
