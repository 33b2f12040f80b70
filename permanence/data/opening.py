"""`permanence.load`: a dataset of any kind of world."""

import os
from pathlib import Path
from typing import Any

from permanence.data.hdf5 import explained, open_file
from permanence.data.layout import read_attributes
from permanence.data.manifest import finished_manifest
from permanence.worlds import kind_of_file


def load(path: str | os.PathLike[str], verify: bool = True) -> Any:
    """Opens a dataset file or a shard folder. `verify=False` skips reading all shards for their checksums."""
    path = Path(path).expanduser()
    manifest = finished_manifest(path, verify) if path.is_dir() else None
    first = path / manifest.name_of(0) if manifest else path
    with explained(first), open_file(first) as file:
        attrs = read_attributes(file)
    return kind_of_file(attrs).open(path, manifest)
