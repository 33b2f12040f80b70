"""What `--set model.KEY=VALUE` can change. The defaults are the published model."""

from typing import Literal

from pydantic import Field

from permanence.settings import Settings


class Options(Settings):
    # "joint" maximises the ELBO. "staged" learns to see first, and then to predict what it sees.
    schedule: Literal["joint", "staged"] = "joint"
    frames: int = Field(1, ge=1)  # taken from each sequence, in the first stage
    pull: float = Field(0, ge=0)  # in that stage, the cost of a box's distance from the nearest unexplained object
    observed: int = Field(4, ge=3)  # the frames that a clip of the second stage shows
    rollout: int = Field(8, ge=1)  # and the most that it then predicts
    noise: float = Field(0, ge=0)  # in image units, on the positions that such a clip shows

    memory: int = Field(256, ge=1)  # the recognition LSTM's units
    coarse_view: int | None = Field(None, ge=4)  # the side to which a frame is shrunk for the LSTM
    refinements: int = Field(0, ge=0, le=8)  # how often a small network corrects each box from a close look at it
    largest_width: float = Field(0.8, gt=0.1, le=1)
    matching: Literal["in_order", "closest_first"] = "in_order"
    overlap_penalty: float = Field(10, gt=0)
    object_variance: tuple[float, float] = (0.12, 0.35)
    background_variance: tuple[float, float] = (0.002, 0.16)

    width: int = Field(32, ge=4)  # of the graph network
    latent: int = Field(12, ge=0)
    inertia: bool = False  # whether the network predicts departures from straight motion, in units of a usual speed
    ablation: Literal["none", "double_dynamics", "no_velocity", "no_latent"] = "none"
