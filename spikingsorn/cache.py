"""The folder of generated sources and compiled libraries, which processes may use side by side."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from spikingsorn.errors import SimulationError
from spikingsorn.locks import locked

_CHECKSUMS = "checksums.json"


def cache_folder() -> Path:
    """Return the folder named by SPIKINGSORN_CACHE, or else the user's cache folder."""
    folder = os.environ.get("SPIKINGSORN_CACHE") or platformdirs.user_cache_dir("spikingsorn")
    return Path(folder).absolute()


def digest(*parts: str | bytes) -> str:
    """Return a short hash of some text."""
    encoded = (part if isinstance(part, bytes) else part.encode() for part in parts)
    return hashlib.sha256(b"\0".join(encoded)).hexdigest()[:24]


def entry(name: str, build: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`.

    If it is missing or damaged, `build` first fills a private one that replaces it.
    """
    folder = cache_folder() / name
    if _intact(folder):
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(Path(f"{folder}.lock"), wait=True):
            if _intact(folder):  # another process built it meanwhile
                return folder
            with tempfile.TemporaryDirectory(dir=folder.parent, prefix="building-") as private:
                draft = Path(private, name)
                draft.mkdir()
                build(draft)
                (draft / _CHECKSUMS).write_text(json.dumps(_checksums(draft)))
                shutil.rmtree(folder, ignore_errors=True)
                draft.rename(folder)
    except OSError as error:
        remedy = "Set SPIKINGSORN_CACHE to a folder that you can write to"
        raise SimulationError(
            f"cannot write the build cache {folder.parent}: {error.strerror}. {remedy}"
        ) from None
    return folder


def _checksums(folder: Path) -> dict[str, str]:
    files = (path for path in folder.iterdir() if path.name != _CHECKSUMS)
    return {path.name: digest(path.read_bytes()) for path in files}


def _intact(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder))
    except OSError, ValueError:
        return False
