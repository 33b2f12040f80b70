"""Google Scanned Objects: a folder of the user's, or downloaded into the cache from Gazebo Fuel."""

import json
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

from filelock import FileLock

from permanence import limits
from permanence.assets.meshes import load_parts
from permanence.assets.sources import scans_location
from permanence.console import notice, progress
from permanence.errors import PermanenceError
from permanence.files import cache_folder, cache_root, visible_in

OFFICIAL_URL = "https://fuel.gazebosim.org"
COLLECTION = "Scanned Objects by Google Research"
SCAN_FILES = ("meshes/model.obj", "meshes/model.mtl", "materials/textures/texture.png")
FOLDER_NAME = re.compile(r"[^./\\:\0][^/\\:\0]*")
PAGE, PATIENCE_SECONDS = 100, 60
NETWORK = (OSError, HTTPException)


def _source() -> tuple[str, bool]:
    return scans_location("PERMANENCE_GSO", OFFICIAL_URL)


def fetched_folder() -> Path:
    """They take gigabytes, so nothing is downloaded unasked."""
    source, remote = _source()
    folder = cache_root() / "gso" if remote else Path(source).expanduser()
    if not folder.is_dir() or not visible_in(folder):
        raise PermanenceError(
            f"There are no Google Scanned Objects in {folder}. Run `permanence assets fetch gso`, or set "
            "PERMANENCE_GSO to their folder."
        )
    return folder


def fetch(limit: int | None = None) -> None:
    """Keeps those that are already there. One that fails does not stop the others."""
    server, remote = _source()
    if not remote:
        return
    server, folder, faults = server.rstrip("/"), cache_folder("gso"), []
    with FileLock(folder / ".lock"):
        names = sorted(set(_listed(server)))[:limit]
        if missing := [name for name in names if not (folder / name).is_dir()]:
            notice(f"Downloading {len(missing):,} objects from {server} ({COLLECTION}, CC BY 4.0)")
        with progress("Downloading", len(missing) or 1) as update:
            for done, name in enumerate(missing, 1):
                url = f"{server}/1.0/GoogleResearch/models/{quote(name)}.zip"
                try:
                    _download(url, folder / name)
                except (*NETWORK, zipfile.BadZipFile, zlib.error, EOFError, KeyError, PermanenceError) as error:
                    faults.append(f"{url}: {error}")
                update(done)
    if faults:
        heading = f"{len(faults):,} of {len(names):,} objects failed. The others are kept, and a new run tries these."
        raise PermanenceError("\n  ".join([heading, *faults[:10]]))


def _listed(server: str) -> Iterator[str]:
    for page in range(1, limits.MAX_OBJECTS // PAGE + 1):
        url = f"{server}/1.0/models?page={page}&per_page={PAGE}&q=collections:{quote(COLLECTION)}"
        try:
            with urlopen(url, timeout=PATIENCE_SECONDS) as response:
                names = [FOLDER_NAME.fullmatch(model["name"]) for model in json.load(response)]
        except NETWORK as error:
            if isinstance(error, HTTPError) and error.code == 404 and page > 1:
                return
            raise PermanenceError(f"Could not list the objects at {url}: {error}. Try again.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise PermanenceError(f"{url} gave no list of models. Check PERMANENCE_GSO.") from error
        if not all(names):
            raise PermanenceError(f"{url} lists a name that can't be a folder's. Check PERMANENCE_GSO.")
        yield from (match[0] for match in names if match)
        if len(names) < PAGE:
            return


def _download(url: str, folder: Path) -> None:
    """Only the three known files are read, and to names of our own, so no member chooses where it lands."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".download") as scratch:
        archive, unpacked = Path(scratch) / "scan.zip", Path(scratch) / "scan"
        with urlopen(url, timeout=PATIENCE_SECONDS) as response, archive.open("wb") as stream:
            shutil.copyfileobj(response, stream)
        with zipfile.ZipFile(archive) as members:
            for member in map(members.getinfo, SCAN_FILES):
                limits.require_within(f"the size of {member.filename}", member.file_size, 0, limits.MAX_MESH_BYTES)
                members.extract(member, unpacked)
        load_parts(unpacked / SCAN_FILES[0])
        unpacked.rename(folder)
