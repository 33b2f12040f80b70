"""The table of pretrained models, with the target hidden and seen through, beside the trick floor."""

from pathlib import Path
from typing import Annotated, Any

import typer

from eval import run
from permanence.cli import options
from permanence.cli.scoring import Suites, say_which_objects
from permanence.console import notice
from permanence.errors import unknown

# Each model's arguments and episodes. "cpu" fits about an hour of one core.
PRESETS: dict[str, dict[str, tuple[dict[str, Any], int]]] = {
    "cpu": {
        "dinov2": ({"size": 112}, 40),
        "vjepa2": ({"size": 96, "frames": 8}, 32),
        "vlm": ({"frames": 2}, 16),
    },
    "gpu": {"dinov2": ({}, 1000), "vjepa2": ({}, 1000), "vlm": ({}, 1000)},
}
SIZES = {"cpu": 128, "gpu": 256}


def pretrained(
    model: Annotated[list[str] | None, typer.Option(help="Repeatable. Default: dinov2, vjepa2 and vlm.")] = None,
    suite: Suites = None,
    preset: Annotated[str, typer.Option(help="cpu, or gpu for each model's full size.")] = "cpu",
    episodes: Annotated[int | None, typer.Option(help="Of each suite. Default: the preset's.")] = None,
    assets: options.Assets = "ycb",
    device: options.Device = None,
    out: Annotated[Path, typer.Option(help="Gets the results, table.md and report.html.")] = Path("results/pretrained"),
    force: options.Force = False,
) -> None:
    """Score the pretrained models on orbit and slide, unless --suite names others. Run again, it resumes."""
    from permanence.benchmark.evaluate import evaluate
    from permanence.report.grouping import make_boards
    from permanence.report.page import write_report
    from permanence.report.pooling import gather
    from permanence.report.terminal import grid_table

    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    for name in set(model or ()) - set(PRESETS[preset]):
        raise unknown("pretrained model", name, PRESETS[preset])
    folders = []
    for name in model or PRESETS[preset]:
        arguments, usual = PRESETS[preset][name]
        for view in ("hidden", "see_through"):
            folders.append(out / name / view)
            evaluate(
                name,
                suite=suite or ["orbit", "slide"],
                episodes=usual if episodes is None else episodes,
                model_args=arguments,
                assets=assets,
                size=SIZES[preset],
                see_through=view == "see_through",
                device=device,
                out=folders[-1],
                force=force,
                exist_ok=True,
                pictures=False,
            )
    print(grid_table(make_boards(gather(folders)), "choice", controls=False), flush=True)
    write_report(folders, out / "table.md", table="grid", force=True)
    write_report(folders, out / "report.html", force=True)
    say_which_objects(assets)
    notice(f"Wrote {out / 'table.md'} and {out / 'report.html'}.")


if __name__ == "__main__":
    run(pretrained)
