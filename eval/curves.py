"""The validation curves that the models' cards show."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from eval import run
from permanence.errors import PermanenceError, unknown


def curves(
    runs: Annotated[list[Path], Argument(help="Folders that `permanence train` wrote.")],
    score: Annotated[list[str] | None, Option(help="What to plot. Repeatable. Default: loss.")] = None,
    out: Annotated[Path, Option(help="The picture. An earlier one is replaced.")] = Path("results/validation.png"),
) -> None:
    """Plot what training measured on the validation split, against its steps."""
    from matplotlib.figure import Figure
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    from permanence.files import atomic

    scores = score or ["loss"]
    figure = Figure((3.8 * len(scores), 2.6), layout="constrained")
    panels = figure.subplots(1, len(scores), squeeze=False)[0]
    for folder in runs:
        if not (folder / "tensorboard").is_dir():
            raise PermanenceError(f"{folder} holds no training run. Give the --out folder of `permanence train`.")
        log = EventAccumulator(str(folder / "tensorboard")).Reload()
        measured = [tag.removeprefix("val/") for tag in log.Tags()["scalars"] if tag.startswith("val/")]
        for name, axes in zip(scores, panels, strict=True):
            if name not in measured:
                raise unknown("score", name, measured)
            steps, values = zip(*((point.step, point.value) for point in log.Scalars(f"val/{name}")), strict=True)
            axes.plot(steps, values, marker=".", label=folder.name)
            axes.set(xlabel="step", ylabel=f"validation {name}")
            axes.spines[["top", "right"]].set_visible(False)
    if len(runs) > 1:
        panels[0].legend(frameon=False)
    with atomic(out) as temporary:
        figure.savefig(temporary, format="png")
    print(f"Wrote {out}.")


if __name__ == "__main__":
    run(curves)
