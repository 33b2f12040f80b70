"""A worker's job: one batch, answered by each player and scored."""

from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from permanence.benchmark.episodes import Episode
from permanence.benchmark.players import Player
from permanence.benchmark.players.entries import Entry, open_player
from permanence.benchmark.running.pictures import take_picture, worth_a_picture
from permanence.benchmark.running.tally import Row
from permanence.benchmark.scores import Score
from permanence.benchmark.task import Task

Work = tuple[range, list[int]]  # a batch, and the seats that have yet to answer it


@dataclass(frozen=True)
class Seat:
    """A player's place in a run."""

    entry: Entry
    floor_only: bool = False  # a trick, which gets no result of its own
    pictured: bool = False
    ranked: bool = False  # whether its best and worst episodes are pictured too

    def scores(self, task: Task) -> list[Score]:
        rules = task.rulebook
        headline = [score for score in rules.scores if any(metric.name in rules.headlines for metric in score.metrics)]
        return headline if self.floor_only else list(rules.scores)


class Scorer:
    def __init__(self, task: Task, seats: Sequence[Seat], players: Sequence[Player] = ()) -> None:
        self.task, self.seats = task, seats
        self.players = players or [open_player(seat.entry, task) for seat in seats]

    def __call__(self, work: Work) -> dict[int, list[Row]]:
        indices, numbers = work
        episodes = [self.task.read(index) for index in indices]
        return {number: self._rows(self.seats[number], self.players[number], indices, episodes) for number in numbers}

    def _rows(self, seat: Seat, player: Player, indices: range, episodes: Sequence[Episode]) -> list[Row]:
        task, started = self.task, perf_counter()
        replies = player.reply(episodes)
        seconds = (perf_counter() - started) / len(episodes)
        scores = [score for score in seat.scores(task) if score.names(task, player.methods)]
        rows = []
        for index, episode, said in zip(indices, episodes, replies, strict=True):
            numbers = {name: value for score in scores for name, value in score.of(task, episode, said).items()}
            steps = {name: values for score in scores for name, values in score.steps(task, episode, said).items()}
            facts = {"episode_id": episode.id, "target": episode.target, "hidden_frames": episode.hidden_frames}
            merit = self._merit(numbers) if seat.ranked else None
            rows.append(
                Row(index=index, facts=facts, scores=numbers, steps=steps, seconds=seconds, merit=merit, picture=None)
            )
        if seat.pictured:
            for at in map(indices.index, worth_a_picture({row["index"]: row["merit"] for row in rows}, seat.ranked)):
                rows[at]["picture"] = take_picture(episodes[at], replies[at], rows[at]["scores"])
        return rows

    def _merit(self, numbers: dict[str, float]) -> float | None:
        """The mean of the episode's shares in the last headline, which is the one that judges pictures."""
        rules = self.task.rulebook
        judge = rules.metrics[rules.headlines[-1]]
        shares = [value for name, value in numbers.items() if judge.name in (name, rules.metrics[name].part_of)]
        return float(np.mean(shares)) * (1 if judge.higher_is_better else -1) if shares else None
