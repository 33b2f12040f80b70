"""One pass over a task, in which every model, control and trick answers each batch."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from permanence.benchmark.players import Player
from permanence.benchmark.players.entries import Entry, open_player
from permanence.benchmark.players.harness import is_costly
from permanence.benchmark.players.origins import Origin
from permanence.benchmark.results import Result, file_stem, read_results, result_path
from permanence.benchmark.results.statistics import Summary, summarise
from permanence.benchmark.running.scorer import Scorer, Seat
from permanence.benchmark.running.tally import Row, Tally
from permanence.benchmark.task import Task
from permanence.console import notice, progress
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import write_text
from permanence.models.novelty import unseen_notice
from permanence.version import __version__

PICTURED_CONTROLS = ("copy_last", "mirror")  # and any other that was asked for by name


@dataclass(frozen=True)
class Run:
    """How to go about it. Nothing here changes a deterministic model's scores."""

    batch_size: int | None = None
    out: Path | None = None
    force: bool = False
    pictures: bool = True
    engine: Engine = field(default_factory=Engine)


class Contestant:
    """A seat with its player, and the scores so far."""

    def __init__(self, seat: Seat, task: Task, run: Run) -> None:
        self.seat, self.task, self.run, self.name = seat, task, run, seat.entry.name
        self.player: Player = open_player(seat.entry, task)
        self.origin = Origin(seat.entry, self.player)
        self._stem = f".{file_stem(self.name)}{'-trick' * seat.floor_only}"

    def finished(self) -> Result | None:
        """Its result in the folder, also one of an earlier release."""
        if self.run.out is None or self.run.force or not (path := result_path(self.run.out, self.name)).exists():
            return None
        for result in read_results(path):
            if (result.run_key, result.episodes) == (self.origin.run_key(result.package_version), self.task.count):
                return result
        raise PermanenceError(
            f"{path} already exists, from other data, weights or settings. Choose another --out, or pass --force to "
            "replace it."
        )

    def start(self, batch_size: int) -> None:
        self.batch_size = batch_size
        self.warnings = [] if self.seat.entry.is_control else self.player.warnings(batch_size)
        for warning in self.warnings:
            notice(f"Warning: {warning}")
        trained = getattr(self.player.model, "trained_objects", ())
        if trained and (unseen := unseen_notice(self.task.info.object_names, trained)):
            notice(f"{self.name} was not trained on {unseen}.")
        if self.run.force:
            self.remove_journals()
        journal = self.run.out and self.run.out / f"{self._stem}.{self.origin.run_key(__version__)}.journal"
        names = [name for score in self.seat.scores(self.task) for name in score.names(self.task, self.player.methods)]
        self.tally = Tally(names, self.task.count, journal)

    def summaries(self) -> dict[str, Summary | None]:
        scores, task = self.tally.per_episode, self.task
        means = {name: parts for score in self.seat.scores(task) for name, parts in score.means(task, scores).items()}
        return summarise(scores, means)

    def result(self, metrics: dict[str, Summary | None], tricks: dict[str, dict[str, float]]) -> Result:
        task, tally = self.task, self.tally
        fields: dict[str, Any] = task.facts | tally.facts | self.origin.fields
        return Result(
            model=self.name,
            control=self.seat.entry.is_control,
            world=task.info.world,
            suite=task.info.suite,
            episodes=task.count,
            dataset_fingerprint=task.fingerprint,
            metrics=metrics,
            tricks=tricks,
            package_version=__version__,
            scores_version=task.rulebook.version,
            split=task.split,
            seed=task.seed,
            size=task.info.size,
            width=task.info.width,
            look=task.info.look,
            context=task.context,
            horizon=task.horizon,
            batch_size=self.batch_size,
            run_key=self.origin.run_key(__version__),
            run_time_seconds=tally.seconds,
            warnings=self.warnings + task.caveats(tally.facts["hidden_frames"]),
            per_episode=tally.per_episode,
            per_step=tally.per_step,
            pictures=tally.album.pictures(self.seat.ranked),
            **fields,
        )

    def remove_journals(self) -> None:
        for journal in self.run.out.glob(f"{self._stem}.*.journal") if self.run.out else ():
            journal.unlink(missing_ok=True)


def score_task(task: Task, asked: Sequence[Entry], run: Run) -> dict[str, Result]:
    """Results for the entries asked for, then the controls. Those already finished in `run.out` are kept."""
    everyone = [Contestant(seat, task, run) for seat in _seats(task, asked, run)]
    results = {one.name: found for one in everyone if (found := one.finished())}
    if pending := [one for one in everyone if one.name not in results]:
        present = {one.seat.entry.source for one in pending if one.seat.entry.is_control}
        others = [name for name in task.rulebook.tricks if name not in present and task.suits(name)]
        tricks = [Contestant(Seat(Entry(name, name, is_control=True), floor_only=True), task, run) for name in others]
        _play(task, pending + tricks, run)
        for caveat in task.caveats(pending[0].tally.facts["hidden_frames"]):
            notice(f"Warning: {caveat}")
        summaries = {one: one.summaries() for one in pending + tricks}
        floors = _trick_means(task, summaries)
        for one in reversed(pending):  # controls first: the run counts as finished once the models' files are there
            results[one.name] = one.result(summaries[one], floors)
            if run.out:
                write_text(result_path(run.out, one.name), results[one.name].model_dump_json())
        for one in summaries:
            one.remove_journals()
    return {one.name: results[one.name] for one in everyone}


def _seats(task: Task, asked: Sequence[Entry], run: Run) -> list[Seat]:
    controls, pictures, seats = task.rulebook.controls, run.pictures and run.out is not None, {}
    for entry in asked:
        if entry.name in controls and (not entry.is_control or entry.source != entry.name):
            raise PermanenceError(f"{entry.name!r} is a control's name. Give the model another.")
        if entry.is_control and entry.source not in controls:
            raise PermanenceError(f"The control {entry.source} is not for {task.info.suite}. Leave it out.")
        if entry.is_control and not task.suits(entry.source):
            notice(f"The control {entry.name} is left out: this {task.info.suite} data lacks the twins that it needs.")
        else:
            seats[entry.name] = Seat(entry, pictured=pictures, ranked=pictures)
    for name in filter(task.suits, controls):
        seats.setdefault(
            name, Seat(Entry(name, name, is_control=True), pictured=pictures and name in PICTURED_CONTROLS)
        )
    return list(seats.values())


def _play(task: Task, contestants: Sequence[Contestant], run: Run) -> None:
    costly = any(is_costly(one.player.model) for one in contestants)
    if costly and not run.out:
        notice("This model is costly, and without --out DIR a stopped run can't resume.")
    size = run.batch_size or (1 if costly else task.default_batch_size)
    for one in contestants:
        one.start(size)
    tallies, seats = [one.tally for one in contestants], [one.seat for one in contestants]
    if done := max(tally.done for tally in tallies):
        notice(f"Resuming after {done:,} of {task.count:,} episodes. --force starts again.")
    # Batches end where any tally stands, so that nobody answers an episode twice.
    edges = sorted({*range(min(t.done for t in tallies), task.count, size), *(t.done for t in tallies), task.count})
    batches = map(range, edges, edges[1:])
    work = [(batch, [number for number, tally in enumerate(tallies) if tally.done < batch.stop]) for batch in batches]
    scorer = Scorer(task, seats, [one.player for one in contestants])
    scored: Generator[dict[int, list[Row]], None, None] = (scorer(item) for item in work)
    if run.engine.name != "local" and work:
        scored = run.engine.map(partial(Scorer, task, seats), work)
    with progress(f"Scoring {task.info.suite}", task.count) as update, closing(scored):
        for rows, (batch, _) in zip(scored, work, strict=True):
            for number, batch_rows in rows.items():
                tallies[number].extend(batch_rows)
            update(batch.stop)


def _trick_means(task: Task, summaries: dict[Contestant, dict[str, Summary | None]]) -> dict[str, dict[str, float]]:
    controls = {one.seat.entry.source: found for one, found in summaries.items() if one.seat.entry.is_control}
    means = {
        headline: {name: s.mean for name in task.rulebook.tricks if (s := controls.get(name, {}).get(headline))}
        for headline in task.rulebook.headlines
    }
    return {headline: by_trick for headline, by_trick in means.items() if by_trick}
