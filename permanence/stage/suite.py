"""Suite files."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import tomli_w
from pydantic import Field, model_validator

from permanence.errors import PermanenceError, unknown
from permanence.files import shipped
from permanence.geometry.camera import Pinhole
from permanence.limits import MAX_FRAMES
from permanence.settings import Settings, apply_overrides, merge, parse_toml, read_text, validate
from permanence.stage.motions import MotionKind, motion_kinds
from permanence.stage.parts import Camera, Layout, Motion, Objects, Rules, Scenery, one_of
from permanence.stage.scenario import OCCLUDER
from permanence.stage.twins import twin_kinds

SUITE_FORMAT = 1
USUAL_LEAD_IN = 15


class Suite(Settings):
    format_version: int = Field(SUITE_FORMAT, ge=1, le=SUITE_FORMAT)
    name: str = "custom"
    version: int = Field(1, ge=1)
    description: str = ""
    given_context: int | None = Field(None, alias="context", ge=2, le=MAX_FRAMES)
    hidden_frames: int = Field(1, ge=1, le=256)  # the camera lingers for all but the first of them
    horizon: int = Field(16, ge=1, le=MAX_FRAMES)
    fps: int = Field(10, ge=1, le=240)
    twins: tuple[Annotated[str, one_of(twin_kinds)], ...] = ("absent", "swapped", "moved")
    objects: Objects = Objects()
    camera: Camera = Camera()
    layout: Layout = Layout()
    motion: Motion = Motion()
    rules: Rules = Rules()
    scenery: Scenery = Scenery()

    @property
    def context(self) -> int:
        return self.given_context or USUAL_LEAD_IN + self.hidden_frames

    @property
    def frames(self) -> int:
        return self.context + self.horizon

    @property
    def key_frame(self) -> int:
        """Where the layout is arranged: the first of the hidden frames."""
        return self.context - self.hidden_frames

    @property
    def hides(self) -> bool:
        return self.rules.last_context_visibility[1] == 0

    @property
    def motion_kind(self) -> MotionKind:
        return motion_kinds()[self.motion.kind]

    def pinhole(self, size: int) -> Pinhole:
        return Pinhole(size, math.radians(self.camera.field_of_view_degrees))

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(by_alias=True, exclude_none=True))

    @model_validator(mode="after")
    def _consistent(self) -> "Suite":
        if self.frames > MAX_FRAMES:
            raise ValueError(f"context and horizon come to {self.frames} frames; the limit is {MAX_FRAMES}")
        if self.key_frame < 1:
            raise ValueError(f"context ({self.context}) must be longer than hidden_frames ({self.hidden_frames})")
        if len(set(self.twins)) < len(self.twins):
            raise ValueError("twins names a kind twice")
        for kind in map(twin_kinds().__getitem__, self.twins):
            if self.motion.kind not in kind.motions:
                raise ValueError(f"the twin {kind.name} needs motion.kind to be {' or '.join(kind.motions)}")
        if self.objects.count[0] < 2 and (self.layout.kind == "lined_up" or OCCLUDER in self.motion_kind.roles):
            raise ValueError("an occluder needs objects.count to be at least 2")
        return self


def suite_names() -> list[str]:
    return sorted(path.stem for path in shipped("scenes").glob("*.toml"))


def load_suite(suite: str | Path, overrides: Sequence[str] = ()) -> Suite:
    """A shipped suite by name, or a TOML file, with `KEY=VALUE` overrides."""
    path = _locate(str(suite), Path())
    loaded = _load(path, ())
    if not overrides:
        return loaded
    return validate(Suite, apply_overrides(_document(loaded), overrides), "--set")


def parse_suite(text: str) -> Suite:
    """The complete suite that a dataset carries."""
    return validate(Suite, parse_toml(text, "The dataset's suite"), "The dataset's suite", text)


def _document(suite: Suite) -> dict[str, Any]:
    return suite.model_dump(by_alias=True, exclude_none=True)


def _locate(name: str, folder: Path) -> Path:
    if name in suite_names():
        return shipped("scenes") / f"{name}.toml"
    path = folder / Path(name.replace("\\", "/")).expanduser()
    if path.is_file():
        return path
    if path.suffix.lower() == ".toml":
        raise PermanenceError(f"The suite file {path} does not exist.")
    raise unknown("suite", name, suite_names(), ", or a path to a TOML file")


def _load(path: Path, extended_by: tuple[Path, ...]) -> Suite:
    if path.resolve() in extended_by:
        raise PermanenceError(f"{path} extends itself, directly or through other files. Remove one `extends`.")
    text = read_text(path)
    if not text.strip():
        raise PermanenceError(f'{path} is empty. A suite file can start with: extends = "orbit"')
    document = {"name": path.stem} | parse_toml(text, path)
    if "extends" in document:
        parent = _load(_locate(str(document.pop("extends")), path.parent), (*extended_by, path.resolve()))
        document = merge(_document(parent), document)
    elif misspelt := [key for key in document if key.lower().startswith("ext")]:
        raise PermanenceError(f"{path}: unknown key {misspelt[0]!r}. Did you mean 'extends'?")
    return validate(Suite, document, path, text)
