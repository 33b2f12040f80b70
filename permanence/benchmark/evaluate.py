"""`permanence.evaluate`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from permanence.benchmark.players.entries import Entry, Submission, make_entries
from permanence.benchmark.results import result_path, suite_folder
from permanence.benchmark.running.runner import Run, score_task
from permanence.benchmark.sources import generated_task, stored_task
from permanence.benchmark.task import CORE
from permanence.console import notice
from permanence.data.spec import DataSpec
from permanence.data.suites import PathLike, expand_suites, listed
from permanence.engines import Engine
from permanence.errors import PermanenceError
from permanence.files import refuse_existing, refuse_file_suffix
from permanence.limits import require_within
from permanence.sizes import Size, parse_size
from permanence.worlds import world_kinds

MAX_SAMPLES = 1000
MAX_BATCH_SIZE = 4096


def evaluate(
    model: Any = (),
    data: PathLike | None = None,
    *,
    suite: PathLike | Sequence[PathLike] | None = None,
    episodes: int | None = None,
    predictions: PathLike | None = None,
    answers: PathLike | None = None,
    horizon: int | None = None,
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
    size: Size | None = 64,
    renderer: str = "raster",
    twins: bool | None = None,
    overrides: Sequence[str] | None = (),
    unit: str | None = None,
    see_through: bool = False,
    hold_out: float = 0.0,
    workers: int | None = None,
    engine: str = "local",
    address: str | None = None,
    look: str = "flat",
) -> dict[str, Any]:
    """Scores models beside the controls, and returns what `eval --json` prints.

    `model` is what --model takes, a class or a built model; or a list of these; or a dict that names them. The
    episodes are those of `data`, or else of `suite` (a name, a file, a list, "core" or "all"), generated into the
    cache, or drawn as they are scored if that file would be large. `predictions` or `answers` were made elsewhere, from
    what `export` wrote. `horizon` scores fewer frames.

    `out` is a folder for the results, where a stopped run resumes. A run that is finished there is refused, or read
    back with `exist_ok`, or repeated with `force`. Results hold the frames that `report` shows if `pictures` is on.
    """
    # A size of 64 is this function's default, and leaves a dataset or a world its own.
    spec = DataSpec.among(locals(), suite=None, size=None if size is None or parse_size(size) == 64 else size)
    require_within("--samples", samples, 1, MAX_SAMPLES)
    require_within("--batch-size", 1 if batch_size is None else batch_size, 1, MAX_BATCH_SIZE)
    runs_on = Engine(engine, workers, address)
    submitted = _submission(predictions=predictions, answers=answers)
    entries = make_entries(model, weights, model_args, samples, device) + submitted
    if not entries:
        raise PermanenceError("There is nothing to score. Give --model, such as --model scene_ccn, or --predictions.")

    stored = None if data is None else stored_task(data, episodes, suite, spec)
    suites = {stored.info.suite: spec} if stored else expand_suites(suite, spec)
    if submitted and len(suites) > 1:
        raise PermanenceError("A prediction file answers one dataset. Give --data, or a single --suite.")
    folders = {} if out is None else _folders(Path(out).expanduser(), list(suites))
    files = [result_path(folder, entry.name) for folder in folders.values() for entry in entries]
    if files and all(file.exists() for file in files):
        refuse_existing(files[0], force or exist_ok)

    scores = {}
    for name, own in suites.items():
        with closing(stored or generated_task(own, episodes, runs_on)) as task:
            if horizon is not None:
                task.shorten(horizon)
            for text in task.notices():
                notice(text)
            results = score_task(task, entries, Run(batch_size, folders.get(name), force, pictures, runs_on))
        scores[name] = {key: result.as_json() for key, result in results.items()}
    if CORE in listed(suite):
        scores[CORE] = _over_core(scores)
    return scores if len(scores) > 1 else scores[name]


def _over_core(scores: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    rules = next(kind for kind in world_kinds() if CORE in kind.groups()).rulebook()
    suites = [scores[name] for name in rules.core]
    overall = {
        model: rules.over_core([results[model]["per_episode"] for results in suites])
        for model in suites[0]
        if all(model in results for results in suites)
    }
    return {
        model: {"metrics": {name: summary and summary.model_dump(mode="json") for name, summary in metrics.items()}}
        for model, metrics in overall.items()
    }


def _submission(**paths: PathLike | None) -> list[Entry]:
    given = [
        Submission(option, Path(path).expanduser().absolute()) for option, path in paths.items() if path is not None
    ]
    if len(given) > 1:
        raise PermanenceError("--predictions and --answers are two models. Score them one after the other.")
    return [Entry("predictions", submission) for submission in given]


def _folders(out: Path, suites: Sequence[str]) -> dict[str, Path]:
    refuse_file_suffix(out, ". --json prints one file's worth, and `permanence report` writes tables")
    if out.exists() and not out.is_dir():
        raise PermanenceError(f"{out} is a file, but --out is a folder of results. Choose another --out.")
    return {name: suite_folder(out, name) if len(suites) > 1 else out for name in suites}
