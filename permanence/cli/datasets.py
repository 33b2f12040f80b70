"""The commands that make, show and audit datasets. Each imports late, to keep --help quick."""

from pathlib import Path
from typing import Annotated, Any

import typer

from permanence.cli import options
from permanence.console import notice


@options.with_data_options
def generate(
    out: Annotated[Path, typer.Option(help="FILE.h5, or a folder of shards, which resumes when run again.")],
    suite: Annotated[str, typer.Option(help="A name or a TOML file.")] = "orbit",
    episodes: Annotated[int, typer.Option(help="How many.")] = 1000,
    shard_size: Annotated[int | None, typer.Option(help="Episodes in each shard of a folder. Default: 250.")] = None,
    part: Annotated[str | None, typer.Option(metavar="I/N", help="Make only every Nth shard, from I on.")] = None,
    flow: Annotated[bool, typer.Option("--flow", help="Add optical flow.")] = False,
    tracks: Annotated[int, typer.Option(help="Add the tracks of so many points, hidden or not.")] = 0,
    force: options.Force = False,
    **keywords: Any,
) -> None:
    """Write a dataset."""
    from permanence.data.generate import generate

    keywords |= {"flow": flow, "tracks": tracks}
    generate(suite, out, episodes=episodes, shard_size=shard_size, part=part, force=force, **keywords)


def show(
    path: Annotated[Path, typer.Argument(help="A dataset: a file or a folder of shards.")],
    out: Annotated[Path, typer.Option(help="FILE.png, .gif or .webm, or a folder for every frame and mask.")],
    episode: Annotated[int, typer.Option(help="Its index, from 0.")] = 0,
    force: options.Force = False,
) -> None:
    """Draw an episode with its masks and twins."""
    from permanence.report.show import show

    notice(f"Wrote {show(path, out, episode, force)}.")


def check_dataset(path: Path) -> bool:
    """Prints a line for each check, and returns whether the dataset passes them all."""
    from permanence.data.audit import audit

    findings = audit(path)
    for check, finding in findings.items():
        more = f" (and {finding.failures - 1:,} more)" if finding.failures > 1 else ""
        print(f"FAILED  {check}: {finding.first}{more}" if finding.failures else f"ok      {check}")
    return not any(finding.failures for finding in findings.values())
