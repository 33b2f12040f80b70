"""`permanence.evaluate`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from permanence.arena.worlds import is_world
from permanence.benchmark.ball_players import BallTask
from permanence.benchmark.balls import score_balls
from permanence.benchmark.entries import Entry, PathLike, make_entries
from permanence.benchmark.episodes import Task
from permanence.benchmark.results import result_path, suite_folder
from permanence.benchmark.runner import Run, score_task
from permanence.benchmark.sources import Generation, expand_suites, generated_task, stored_task
from permanence.console import notice
from permanence.data.balls import is_ball_file
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import refuse_existing
from permanence.limits import require_within

MAX_SAMPLES = 1000
MAX_BATCH_SIZE = 4096


def evaluate(
    model: Any = (),
    data: PathLike | None = None,
    *,
    suite: PathLike | Sequence[PathLike] | None = None,
    episodes: int | None = None,
    predictions: PathLike | None = None,
    weights: PathLike | None = None,
    model_args: Mapping[str, Any] | None = None,
    samples: int = 1,
    device: str | None = None,
    batch_size: int | None = None,
    out: PathLike | None = None,
    force: bool = False,
    exist_ok: bool = False,
    pictures: bool = True,
    assets: str | Path = "builtin",
    split: str = "test",
    seed: int = 0,
    size: int = 64,
    renderer: str = "raster",
    twins: bool | None = None,
    overrides: Sequence[str] = (),
    unit: str | None = None,
    workers: int | None = None,
    engine: str = "local",
    address: str | None = None,
) -> dict[str, Any]:
    """Scores models beside the controls, and returns what `eval --json` prints.

    `model` is what --model takes, a class or a built model; or a list of these; or a dict that names them. The
    episodes are those of `data`, or else of `suite` (a name, a file, a list or "all"), generated into the cache.

    `out` is a folder for the results, where a stopped run resumes. A run that is finished there is refused, or read
    back with `exist_ok`, or repeated with `force`. Results hold the frames that `report` shows if `pictures` is on.
    """
    require_within("--samples", samples, 1, MAX_SAMPLES)
    require_within("--batch-size", 1 if batch_size is None else batch_size, 1, MAX_BATCH_SIZE)
    runs_on = Engine(engine, workers, address)
    entries = make_entries(model, weights, model_args, samples, device)
    if predictions is not None:
        entries.append(Entry("predictions", Path(predictions).expanduser().absolute()))
    if not entries:
        raise PermanenceError("There is nothing to score. Give --model, such as --model scene_ccn, or --predictions.")

    generation = Generation(assets, split, seed, size, renderer, twins, tuple(overrides), unit)
    stored: Task | BallTask | None = None
    if data is not None:
        stored = (BallTask.stored if is_ball_file(data) else stored_task)(data, suite, episodes, generation)
    suites = {stored.info.suite: ""} if stored else expand_suites(suite, overrides)
    if predictions is not None and len(suites) > 1:
        raise PermanenceError("A prediction file answers one dataset. Give --data, or a single --suite.")
    folders = {} if out is None else _folders(Path(out).expanduser(), list(suites))
    files = [result_path(folder, entry.name) for folder in folders.values() for entry in entries]
    if files and all(file.exists() for file in files):
        refuse_existing(files[0], force or exist_ok)

    scores = {}
    for name, spec in suites.items():
        task = stored or (
            BallTask.generated(spec, episodes, generation)
            if is_world(spec)
            else generated_task(spec, episodes, generation, workers if engine == "local" else None)
        )
        if isinstance(task, BallTask):
            results = score_balls(task, entries, batch_size, folders.get(name), force)
            scores[name] = {key: result.as_json() for key, result in results.items()}
            continue
        if task.kinds and not task.stored_kinds:
            notice("This data has no twins, so it gives no twin scores and no permanence.")
        run = Run(batch_size or task.default_batch_size, folders.get(name), force, pictures, runs_on)
        with task.dataset:
            scores[name] = {key: result.as_json() for key, result in score_task(task, entries, run).items()}
    return scores if len(scores) > 1 else scores[name]


def _folders(out: Path, suites: Sequence[str]) -> dict[str, Path]:
    if out.exists() and not out.is_dir():
        raise PermanenceError(f"{out} is a file, but --out is a folder of results. Choose another --out.")
    return {name: suite_folder(out, name) if len(suites) > 1 else out for name in suites}
