"""The parts that a suite is composed of. The defaults are `orbit`'s."""

from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from permanence.assets.containers import SHAPES
from permanence.limits import MAX_FRAMES, MAX_SLOTS
from permanence.settings import Settings
from permanence.stage.motions import motion_kinds


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(value: tuple[float, float]) -> tuple[float, float]:
    if value[0] > value[1]:
        raise ValueError("a range is [lowest, highest]")
    return value


def one_of(names: Callable[[], Collection[str]]) -> AfterValidator:
    def known(name: str) -> str:
        if name not in names():
            raise ValueError(f"choose from {', '.join(names())}")
        return name

    return AfterValidator(known)


_RANGE = (BeforeValidator(_pair), AfterValidator(_ordered))
Size = Annotated[float, Field(ge=0, le=360)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1, le=MAX_SLOTS)]
Range = Annotated[tuple[Size, Size], _RANGE[0], _RANGE[1]]  # one number stands for [it, it]


def draw(rng: np.random.Generator, span: tuple[float, float]) -> float:
    return span[0] + (span[1] - span[0]) * rng.random()


def draw_signed(rng: np.random.Generator, span: tuple[float, float]) -> float:
    return draw(rng, span) * (1 if rng.random() < 0.5 else -1)


class Objects(Settings):
    count: Annotated[tuple[Count, Count], _RANGE[0], _RANGE[1]] = (3, 3)  # as many as the assets have, in this range
    names: tuple[str, ...] = ()
    cast: tuple[str, ...] = ()  # the target, then the occluder, then others; the rest are drawn


class Drift(Settings):
    """How far the camera's settings move from the last context frame to either end, with a random sign."""

    radius: Range = (0, 0.10)
    height: Range = (0, 0.08)
    aim_height: Range = (0, 0.07)
    angle_share: Range = (0, 0.25)


class Camera(Settings):
    field_of_view_degrees: float = Field(42.6, ge=5, le=120)
    radius: Range = (0.55, 0.75)
    height: Range = (0.08, 0.20)
    aim_height: Range = (0.08, 0.10)
    aim_sideways: Range = (0, 0.07)
    degrees_per_frame: Range = (3, 6)
    sway_degrees: Range = (0, 0)  # while it lingers
    glance_degrees: Range = (0, 0)  # how far it has turned away in the last context frame
    drift: Drift = Drift()

    @property
    def moves(self) -> bool:
        drifts = self.drift.radius, self.drift.height, self.drift.aim_height
        return any(most for _, most in (self.degrees_per_frame, self.sway_degrees, self.glance_degrees, *drifts))


class Layout(Settings):
    kind: Literal["lined_up", "scattered"] = "lined_up"
    occluder_in_front: Range = (0.05, 0.16)
    occluder_sideways: Range = (0, 0.03)
    target_behind: Range = (0.04, 0.16)
    target_sideways: Range = (0, 0.015)  # from the line of sight through the occluder
    spread: float = Field(0.2, gt=0, le=5)  # the radius within which three objects scatter; more get more room
    gap: float = Field(0.01, ge=0.002, le=1)


class Motion(Settings):
    kind: Annotated[str, one_of(motion_kinds)] = "none"
    speed: Range = (0.3, 0.5)  # metres a second
    slant_degrees: Range = (0, 0)  # away from straight across the line of sight
    friction: float = Field(0, ge=0, le=1)


class Containers(Settings):
    """Identical, and in a row. A scripted suite's lengths are for containers 0.2 m wide, and scale with them."""

    shape: Annotated[str, one_of(lambda: SHAPES)] = "cup"
    object: str = ""  # an object of the asset set to use in the shape's place
    count: int = Field(3, ge=2, le=8)
    layers: int = Field(1, ge=1, le=3)  # nested in each place
    spacing: float = Field(0.24, gt=0, le=2)  # from centre to centre
    room: float = Field(0.66, ge=0.05, le=1)  # the share of its width that an object may fill


Offset = Annotated[float, Field(ge=-5, le=5)]


class Step(Settings):
    do: Literal["hold", "lower", "lift", "swap", "path", "fall", "tip", "drop"]
    frames: int = Field(ge=1, le=MAX_FRAMES)  # of each swap
    seen: int = Field(0, ge=0)  # how many of them end the context
    height: float = Field(0.34, gt=0, le=2)
    layer: int = Field(0, ge=0)  # which of nested containers moves, from 1 for the innermost; 0 is all
    through: tuple[tuple[Offset, Offset, Offset], ...] = ()  # towards the camera, outwards and up from its place

    @model_validator(mode="after")
    def _consistent(self) -> "Step":
        if self.seen > self.frames or (self.seen and self.do == "swap"):
            raise ValueError("seen can't be more than frames, and a swap must be seen whole")
        if (len(self.through) < 2) if self.do == "path" else self.through:
            raise ValueError("a path, and no other step, takes two or more points in `through`")
        return self


class Rules(Settings):
    last_context_visibility: Annotated[tuple[Share, Share], _RANGE[0], _RANGE[1]] = (0, 0)
    end_visibility: Share = 0.8  # in the first frame and the last
    end_pixels: int = Field(50, ge=1)  # at 64×64
    future_visibility: Share = 1  # the most that the target may show, on average over the predicted frames
    others_hidden: int = Field(0, ge=0)  # how many other objects must also be mostly hidden at some time


class Scenery(Settings):
    table: bool = False
    light: bool = False
    noise: float = Field(0, ge=0, le=0.5)  # the sensor's standard deviation, of a range of 1
    blur: float = Field(0, ge=0, le=1)  # the share of the time since the last frame that the shutter is open
    textures: str = ""  # a folder of images for the room's table, floor and walls
