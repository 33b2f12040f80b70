"""The time and memory that folders of many meshes take, and `stream`'s speed, each beside a peer of the same run."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

import permanence
from eval import run
from permanence.limits import require_within

FEWEST, BATCH = 5, 8
MESH_EDGE = 0.012


def write_meshes(folder: Path, count: int) -> None:
    """Generated shapes with coloured vertices, as files that a user might have."""
    import trimesh

    from permanence.assets.shapes import generated

    folder.mkdir(parents=True)
    for shape in generated("val", 0)[:count]:
        mesh = trimesh.Trimesh(*trimesh.remesh.subdivide_to_size(shape.hull, shape.faces, MESH_EDGE))
        colours = shape.pattern.paint(mesh.vertices, mesh.vertex_normals, MESH_EDGE).astype("uint8")
        mesh.visual = trimesh.visual.ColorVisuals(mesh, vertex_colors=colours)
        mesh.export(folder / f"{shape.name}.ply")


def _generate(assets: str, episodes: int) -> tuple[float, float]:
    """CPU-seconds, and the peak memory in megabytes."""
    with TemporaryDirectory() as scratch:
        permanence.generate("orbit", Path(scratch, "pool.h5"), assets=assets, episodes=episodes, workers=1)
    # Unlike getrusage's, this peak leaves out the parent's memory.
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text(encoding="utf-8").splitlines())
    return time.process_time(), int(status["VmHWM"].split()[0]) / 1024


def _in_a_new_process(assets: str, episodes: int) -> tuple[float, float, float]:
    """Seconds on the clock first."""
    start = time.perf_counter()
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        costs = process.submit(_generate, assets, episodes).result()
    return time.perf_counter() - start, *costs


def compare_pools(counts: list[int], episodes: int, scratch: Path) -> None:
    folders = {f"{count:,} meshes": str(scratch / str(count)) for count in counts}
    sets = {"builtin": "builtin"} | folders | {"shapes": "shapes"}
    for count in set(counts):
        write_meshes(scratch / str(count), count)
    print(f"{'':<14}{'cold (s)':>10}{'warm (s)':>10}{'episodes/CPU-s':>16}{'of builtin':>14}{'memory (MB)':>13}")
    rates = []
    for name, assets in sets.items():
        cold, warm, long = (_in_a_new_process(assets, count) for count in (1, 1, episodes + 1))
        rates.append(episodes / (long[1] - warm[1]))
        row = f"{cold[0]:>10.1f}{warm[0]:>10.1f}{rates[-1]:>16.0f}{rates[-1] / rates[0]:>14.2f}{long[2]:>13.0f}"
        print(f"{name:<14}{row}", flush=True)


def compare_stream(episodes: int, scratch: Path) -> None:
    from torch.utils.data import DataLoader

    options: dict[str, Any] = {"split": "train", "episodes": episodes}
    permanence.generate("orbit", scratch / "warm.h5", episodes=1)
    start = time.perf_counter()
    permanence.generate("orbit", scratch / "peer.h5", workers=2, **options)
    peer, start = time.perf_counter() - start, time.perf_counter()
    loader = DataLoader(permanence.stream(batch_size=BATCH, **options), BATCH, num_workers=2)
    frames = sum(batch["rgb"].shape[:2].numel() for batch in loader)
    own = time.perf_counter() - start
    print(f"With two workers, stream gives {frames / own:,.0f} frames a second: {peer / own:.2f} of generate's.")


def pools(
    objects: Annotated[list[int] | None, typer.Option(help="Repeatable. Default: 5, 10, 100 and 1,000.")] = None,
    episodes: Annotated[int, typer.Option(help="For each throughput.")] = 2000,
    stream_only: Annotated[bool, typer.Option("--stream-only", help="Leave out the folders.")] = False,
) -> None:
    """Cold and warm are the seconds to a first episode, with an empty and a full cache. For Linux."""
    require_within("--episodes", episodes, 100, 100_000)
    for count in objects or ():
        require_within("--objects", count, FEWEST, 1000)
    with TemporaryDirectory() as scratch:
        compare_stream(episodes, Path(scratch))
        if not stream_only:
            os.environ["PERMANENCE_CACHE"] = str(Path(scratch, "cache"))
            compare_pools(objects or [5, 10, 100, 1000], episodes, Path(scratch))


if __name__ == "__main__":
    run(pools)
