"""Read and write manifest.json, which says what a run is and how it was made."""

import json
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError
from thinktwice.runs.atomic import atomic_write

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_SECTIONS = ("settings", "environment", "sources", "stages")


def new_manifest(settings: dict[str, Any], environment: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "settings": settings,
        "environment": environment,
        "sources": {"models": {}, "data": {}},
        "stages": {},
    }


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError) as error:
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise ThinktwiceError(f"{folder} is not a thinktwice run: {cause}.") from error
    except OSError as error:
        raise ThinktwiceError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise ThinktwiceError(f"{path} is damaged: it is not valid JSON.") from error

    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ThinktwiceError(
            f"{folder} has run format {version}, and this thinktwice reads formats up to "
            f"{FORMAT_VERSION}. Upgrade thinktwice to open it."
        )
    if version != FORMAT_VERSION or not all(isinstance(manifest.get(s), dict) for s in _SECTIONS):
        raise ThinktwiceError(f"{folder} is not a thinktwice run: its {MANIFEST} is not a run's.")
    return dict(manifest)


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with atomic_write(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2) + "\n")
