"""One pass over a dataset, in which every model and control answers each batch."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from permanence.benchmark.controls import CONTROLS, controls_for
from permanence.benchmark.entries import Entry, open_player, origin
from permanence.benchmark.episodes import Task
from permanence.benchmark.harness import Harness, Player
from permanence.benchmark.metrics import SCORES_VERSION, TWIN_SCORES
from permanence.benchmark.pictures import take_pictures
from permanence.benchmark.predictions import PredictionFile
from permanence.benchmark.probe import PROBE_EPISODES, probe
from permanence.benchmark.results import Result, file_stem, read_results, result_path
from permanence.benchmark.scores import score_episode, score_names, step_scores
from permanence.benchmark.statistics import summarise
from permanence.benchmark.tally import Row, Tally
from permanence.console import notice, progress
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import write_text
from permanence.version import __version__

Work = tuple[range, list[str]]  # a batch, and the players that have yet to answer it


@dataclass(frozen=True)
class Run:
    """How to go about it. Nothing here changes a deterministic model's scores."""

    batch_size: int
    out: Path | None = None
    force: bool = False
    pictures: bool = True
    engine: Engine = field(default_factory=Engine)


@dataclass(frozen=True)
class Scorer:
    task: Task
    players: Mapping[str, Player]

    @classmethod
    def build(cls, task: Task, entries: Sequence[Entry]) -> "Scorer":
        return cls(task, {entry.name: open_player(entry, task) for entry in entries})

    def __call__(self, work: Work) -> dict[str, list[Row]]:
        indices, names = work
        episodes = [self.task.read(index) for index in indices]
        rows = {}
        for name in names:
            started = perf_counter()
            answers = self.players[name].answer(episodes)
            seconds = (perf_counter() - started) / len(episodes)
            rows[name] = [
                Row(
                    index=index,
                    facts={"episode_id": episode.id, "target": episode.target, "hidden_frames": episode.hidden_frames},
                    scores=score_episode(episode, answer),
                    steps=step_scores(episode, answer),
                    seconds=seconds,
                )
                for index, episode, answer in zip(indices, episodes, answers, strict=True)
            ]
        return rows


def score_task(task: Task, asked: Sequence[Entry], run: Run) -> dict[str, Result]:
    """Results for the entries asked for, then the controls. Those already finished in `run.out` are kept."""
    entries = _with_controls(task, asked)
    scorer = Scorer.build(task, entries)
    origins = {entry.name: origin(entry, scorer.players[entry.name], task) for entry in entries}
    results = {name: found for name in origins if (found := _finished(name, origins[name]["run_key"], task, run))}
    pending = [entry for entry in entries if entry.name not in results]
    warnings = {entry.name: _warn(entry, scorer, run) for entry in pending}
    tallies = {entry.name: _tally(entry.name, origins[entry.name]["run_key"], scorer, run) for entry in pending}

    start = min((tally.done for tally in tallies.values()), default=task.count)
    if start and tallies:
        notice(f"Resuming after {start:,} of {task.count:,} episodes. --force starts again.")
    batches = (range(i, min(i + run.batch_size, task.count)) for i in range(start, task.count, run.batch_size))
    work = [(batch, [name for name, tally in tallies.items() if tally.done < batch.stop]) for batch in batches]
    scored: Generator[dict[str, list[Row]], None, None] = (scorer(item) for item in work)
    if run.engine.name != "local" and work:
        scored = run.engine.map(partial(Scorer.build, task, pending), work)
    with progress(f"Scoring {task.info.suite}", task.count) as update, closing(scored):
        for rows, (batch, _) in zip(scored, work, strict=True):
            for name, batch_rows in rows.items():
                tallies[name].extend(batch_rows)
            update(batch.stop)

    for entry in reversed(pending):  # controls first: the run counts as finished once the models' files are there
        fields = origins[entry.name] | {"warnings": warnings[entry.name], "batch_size": run.batch_size}
        results[entry.name] = result = _result(entry, task, tallies[entry.name], fields)
        if run.out:
            if run.pictures:
                ranked = any(entry is other for other in asked)
                result.pictures = take_pictures(task, scorer.players[entry.name], result, ranked)
            write_text(result_path(run.out, entry.name), result.model_dump_json())
            _remove_journals(run.out, entry.name)
    return {entry.name: results[entry.name] for entry in entries}


def _with_controls(task: Task, asked: Sequence[Entry]) -> list[Entry]:
    controls = controls_for(task)
    entries = {entry.name: entry for entry in asked}
    for name in [name for name in entries if name in CONTROLS and name not in controls]:
        notice(f"The control {name} is left out: this {task.info.suite} data lacks the twins that it needs.")
        del entries[name]
    return [*entries.values(), *(Entry(name, name) for name in controls if name not in entries)]


def _finished(name: str, run_key: str, task: Task, run: Run) -> Result | None:
    if run.out is None or run.force or not (path := result_path(run.out, name)).exists():
        return None
    for result in read_results(path):
        if (result.run_key, result.episodes) == (run_key, task.count):
            return result
    raise PermanenceError(
        f"{path} already exists, from other data, weights or settings. Choose another --out, or pass --force to "
        "replace it."
    )


def _warn(entry: Entry, scorer: Scorer, run: Run) -> list[str]:
    player, task, warnings = scorer.players[entry.name], scorer.task, []
    if isinstance(player, PredictionFile):
        warnings = player.warnings
    elif isinstance(player, Harness) and not entry.is_control:
        warnings = probe(player, [task.read(i) for i in range(min(PROBE_EPISODES, run.batch_size, task.count))])
    for warning in warnings:
        notice(f"Warning: {warning}")
    return warnings


def _tally(name: str, run_key: str, scorer: Scorer, run: Run) -> Tally:
    if run.out and run.force:
        _remove_journals(run.out, name)
    journal = run.out and run.out / f".{file_stem(name)}.{run_key}.journal"
    return Tally(score_names(scorer.task, scorer.players[name].methods), scorer.task.count, journal)


def _remove_journals(out: Path, name: str) -> None:
    for journal in out.glob(f".{file_stem(name)}.*.journal"):
        journal.unlink(missing_ok=True)


def _result(entry: Entry, task: Task, tally: Tally, fields: Mapping[str, Any]) -> Result:
    dataset = task.dataset
    headline = [name for name in tally.per_episode if name in TWIN_SCORES.values() and task.hides]
    return Result(
        model=entry.name,
        control=entry.is_control,
        suite=dataset.suite,
        episodes=task.count,
        dataset_fingerprint=dataset.fingerprint,
        metrics=summarise(tally.per_episode, headline),
        package_version=__version__,
        scores_version=SCORES_VERSION,
        size=dataset.size,
        context=dataset.context,
        horizon=dataset.horizon,
        suite_hidden_frames=task.hidden_frames,
        run_time_seconds=tally.seconds,
        per_episode=tally.per_episode,
        per_step=tally.per_step,
        **{key: dataset.attrs[key] for key in ("assets", "renderer", "split", "seed")},
        **{**tally.facts, **fields},
    )
