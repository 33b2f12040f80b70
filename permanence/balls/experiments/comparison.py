"""Training STOVE, its ablations and its baselines on one budget of CPU time, and finding those runs again."""

from pathlib import Path

from permanence.errors import PermanenceError
from permanence.files import atomic, shipped
from permanence.models.weights import WEIGHTS_FILE, load_weights
from permanence.training.run import train

ABLATIONS = ("double_dynamics", "no_velocity", "no_latent")
BASELINES = ("supervised", "vrnn", "sqair", "ddpae")
SEEING, SEEING_SHARE = "seeing", 0.5  # the first stage's folder, and its share of the budget of STOVE and each ablation
BUDGET_FILE = "cpu_minutes.txt"


def train_all(world: str, runs: Path, minutes: float, device: str | None, preset: str = "long") -> None:
    """Each model gets `minutes` of CPU time. The ablations change only the dynamics, so they share the first stage."""

    def run(model: str, name: str, share: float, *settings: str) -> Path:
        folder, budget, overrides = runs / world / name, share * minutes, ["clock=cpu", *settings]
        return train(model, folder, suite=world, minutes=budget, device=device, preset=preset, overrides=overrides)

    _hold_to_budget(runs, minutes)
    seeing = run("stove", SEEING, SEEING_SHARE, "first_stage=1")
    second_stage = "first_stage=0", f"start_from={seeing}"
    run("stove", "stove", 1 - SEEING_SHARE, *second_stage)
    for ablation in ABLATIONS:
        run("stove", ablation, 1 - SEEING_SHARE, *second_stage, f"model.ablation={ablation}")
    for baseline in BASELINES:
        run(baseline, baseline, 1)


def _hold_to_budget(runs: Path, minutes: float) -> None:
    """A larger budget can't be added later: the second stages would keep the sight that they started from."""
    path = runs / BUDGET_FILE
    if not path.is_file():
        if any(runs.glob(f"*/{SEEING}")):
            raise PermanenceError(f"{runs} holds runs that were not timed in CPU-minutes. Choose another --runs.")
        with atomic(path) as temporary:
            temporary.write_text(f"{minutes:g}")
    elif (before := path.read_text()) != f"{minutes:g}":
        raise PermanenceError(f"{runs} holds runs of --minutes {before}. Repeat that, or choose another --runs.")


def models_of(world: str, runs: Path | None) -> dict[str, str]:
    """What --model would take, by the name of its row: each run that `train_all` left, or else the shipped weights."""
    if runs is None:
        ready = [
            name for name in ("stove", *BASELINES) if (shipped("baselines") / name / f"{world}.safetensors").is_file()
        ]
        return {f"{name} (shipped)": name for name in ready} | {"linear": "linear"}
    folders = {name: runs / world / name for name in ("stove", *ABLATIONS, *BASELINES)}
    folders["linear"] = folders["stove"]
    models = {
        name: f"{'stove' if name in ABLATIONS else name}@{folder}"
        for name, folder in folders.items()
        if (folder / WEIGHTS_FILE).is_file()
    }
    if not models:
        raise PermanenceError(
            f"{runs} holds no runs on {world}. Train them with eval.stove_table --runs and --minutes."
        )
    return models


def cpu_minutes(world: str, runs: Path, name: str) -> float:
    """What the row of that name has really had, its share of the first stage included."""
    folders = [name] if name in BASELINES else [SEEING, "stove" if name == "linear" else name]
    return sum(load_weights(runs / world / folder / WEIGHTS_FILE)[1].cpu_seconds for folder in folders) / 60
