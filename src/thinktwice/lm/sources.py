"""Find a model's files from its name, without importing torch."""

import hashlib
import json
from pathlib import Path

from thinktwice.errors import ThinktwiceError, unknown

POCKET = "pocket"
POCKET_FOLDER = Path(__file__).parent / "pocket"
KNOWN_MODELS = [POCKET, *(f"HuggingFaceTB/SmolLM2-{s}-Instruct" for s in ("135M", "360M", "1.7B"))]
# No pickles and no code, and none of the other formats that repositories keep in subfolders.
_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_UNWANTED = ["*/*", "consolidated*"]


def local_folder(name: str) -> Path | None:
    """Where the model's configuration lies on this machine, if it does."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    if name == POCKET:
        return POCKET_FOLDER
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        found = try_to_load_from_cache(name, "config.json")
    except HFValidationError:
        raise ThinktwiceError(f"Model {name!r} is neither a folder nor a Hub id.") from None
    return Path(found).parent if isinstance(found, str) else None


def is_downloaded(name: str) -> bool:
    folder = local_folder(name)
    if folder is None or not (folder / "tokenizer_config.json").exists():
        return False
    shards = {path.name for path in folder.glob("*.safetensors")}
    if any("-of-" in shard for shard in shards):
        index = folder / "model.safetensors.index.json"
        return (
            index.exists() and set(json.loads(index.read_bytes())["weight_map"].values()) <= shards
        )
    return bool(shards)


def check_model(name: str) -> None:
    """Fail now, before any long work, if the model cannot be had."""
    if local_folder(name) is None:
        _download(name, ["config.json", "adapter_config.json"])


def find_model(name: str) -> Path:
    """The folder with the model's files. A downloaded model is used with no network."""
    folder = local_folder(name)
    if folder is None or not (Path(name).expanduser().is_dir() or is_downloaded(name)):
        check_model(name)
        folder = _download(name, _WANTED)
    if not any(folder.glob("*.safetensors")):
        raise ThinktwiceError(
            f"Model {name!r} has no .safetensors weights. Pickled weights are never loaded."
        )
    return folder


def fingerprint(name: str) -> str:
    """A Hub model's commit, or a checksum of a folder's weights."""
    folder = find_model(name)
    if folder.parent.name == "snapshots":
        return folder.name
    digest = hashlib.sha256()
    for path in sorted(folder.glob("*.safetensors")):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def public_name(name: str) -> str:
    """What records call the model: its id, or a folder's name without the path to it."""
    folder = Path(name).expanduser()
    return folder.resolve().name if name != POCKET and folder.is_dir() else name


def _download(name: str, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=_UNWANTED))
    except errors.GatedRepoError:
        raise ThinktwiceError(
            f"Model {name!r} is gated. Accept its terms on the Hub, then run `hf auth login`."
        ) from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        hint = "" if name in KNOWN_MODELS else f" {unknown('model', name, KNOWN_MODELS)}"
        raise ThinktwiceError(
            f"Cannot find {name!r} as a folder, in the download cache or on the Hub.{hint}"
        ) from None
