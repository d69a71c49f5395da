"""Find a model's files from its name, without importing torch."""

import difflib
import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

from thinktwice.errors import ThinktwiceError, unknown
from thinktwice.lm.faults import first_line

POCKET = "pocket"
POCKET_FOLDER = Path(__file__).parent / "pocket"
KNOWN_MODELS = [POCKET, *(f"HuggingFaceTB/SmolLM2-{s}-Instruct" for s in ("135M", "360M", "1.7B"))]
ADAPTER = "adapter_config.json"
ELSEWHERE = "unknown"  # The fingerprint of weights that another program holds.
_CONFIGS = ["config.json", ADAPTER]
_VOCABULARIES = ["tokenizer.json", "vocab.*", "*.model", "*.tiktoken", "tekken.json"]
# No pickles and no code, and none of the other formats that repositories keep in subfolders.
_WANTED = ["*.json", "*.safetensors", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_UNWANTED = ["*/*", "consolidated*"]
SAFE = {"trust_remote_code": False, "local_files_only": True}


class Address(NamedTuple):
    """A model on a server, named as `TOKENIZER@URL` or `TOKENIZER@URL#SERVED`."""

    tokenizer: str
    url: str
    served: str  # What the server calls the model.


def parse_address(name: str) -> Address | None:
    if not re.search(r"(^|@)https?://", name):
        return None
    parts = re.fullmatch(r"((?!https?://)[^@]+)@(https?://[^@?#\s]+)(?:#(\S+))?", name)
    if not parts:  # The name is not quoted, since it may hold a key.
        raise ThinktwiceError(
            "Name a model on a server as MODEL@http://HOST:PORT/v1, where MODEL has its "
            "tokenizer. A key goes in THINKTWICE_API_KEY, never in the address."
        )
    return Address(*parts.groups(default=""))


def is_folder(name: str) -> bool:
    """Whether the name is that of the user's own folder."""
    try:
        return name not in (POCKET, "") and Path(name).expanduser().is_dir()
    except (OSError, RuntimeError):  # Too long for a path, or the home of an unknown user.
        return False


def has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(pattern)) for pattern in _VOCABULARIES)


def local_folder(name: str) -> Path | None:
    """Where the model's configuration lies on this machine, if it does."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    if parse_address(name):
        return None
    if name == POCKET:
        return POCKET_FOLDER
    if is_folder(name):
        return Path(name).expanduser()
    try:
        found = [try_to_load_from_cache(name, config) for config in _CONFIGS]
    except HFValidationError:
        raise ThinktwiceError(f"Model {name!r} is neither a folder nor a Hub id.") from None
    return next((Path(path).parent for path in found if isinstance(path, str)), None)


def is_downloaded(name: str) -> bool:
    folder = local_folder(name)
    if folder is None or not _has_weights(folder):
        return False
    tokenizer = has_tokenizer(folder) and (folder / "tokenizer_config.json").exists()
    return tokenizer or (folder / ADAPTER).exists()


def check_model(name: str) -> None:
    """Fail now, before any long work, if the model cannot be had."""
    if address := parse_address(name):
        find_tokenizer(address.tokenizer)
    elif is_folder(name):
        find_model(name)
    elif local_folder(name) is None:
        _download(name, _CONFIGS)


def check_spelling(name: str) -> None:
    """What can be said of a name with no network."""
    if name != POCKET and difflib.get_close_matches(name, [POCKET]):
        raise unknown("model", name, [POCKET])


def find_tokenizer(name: str) -> Path:
    """The folder with the model's tokenizer and configuration. Its weights are not fetched."""
    folder = local_folder(name)
    if folder is None or not (is_folder(name) or has_tokenizer(folder)):
        folder = _download(name, [pattern for pattern in _WANTED if "safetensors" not in pattern])
    if not has_tokenizer(folder):
        raise ThinktwiceError(f"Model {name!r} lacks its tokenizer's files.")
    return folder


def find_model(name: str) -> Path:
    """The folder with the model's files. A downloaded model is used with no network."""
    if parse_address(name):
        raise ThinktwiceError(f"This needs the weights of {public_name(name)}, not a server.")
    folder = local_folder(name)
    if folder is None or not (name == POCKET or is_folder(name) or is_downloaded(name)):
        folder = _download(name, _WANTED)
    if not _has_weights(folder):
        raise ThinktwiceError(
            f"Model {name!r} lacks some or all of its .safetensors weights. "
            "Pickled weights are never loaded."
        )
    return folder


def fingerprint(name: str) -> str:
    """A Hub model's commit, or a checksum of a folder's weights, settings and tokenizer."""
    if parse_address(name):
        return ELSEWHERE
    folder = find_model(name)
    if name != POCKET and not is_folder(name):
        return folder.name
    digest = hashlib.sha256()
    files = {path for pattern in _WANTED for path in folder.glob(pattern)}
    # A trained model shares its folder with the manifest of its run.
    for path in sorted(files - {folder / "manifest.json"}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def public_name(name: str) -> str:
    """What records call the model: its id, or a folder's name without the path to it."""
    if address := parse_address(name):
        return address.served or public_name(address.tokenizer)
    return Path(name).expanduser().resolve().name if is_folder(name) else name


def _has_weights(folder: Path) -> bool:
    if (folder / ADAPTER).exists():  # Without this very file, PEFT would turn to a pickle.
        return (folder / "adapter_model.safetensors").exists()
    try:
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        sharded = all((folder / shard).exists() for shard in set(index["weight_map"].values()))
    except (OSError, ValueError, KeyError):
        sharded = False
    return sharded or (folder / "model.safetensors").exists()


def _download(name: str, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns=_UNWANTED))
    except errors.GatedRepoError:
        raise ThinktwiceError(
            f"Model {name!r} is gated. Accept its terms on the Hub, then run `hf auth login`."
        ) from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled):
        near = difflib.get_close_matches(name, KNOWN_MODELS, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else "Check the name and the network."
        hint = "Check the network." if name in KNOWN_MODELS else hint
        raise ThinktwiceError(f"Cannot find model {name!r} here or on the Hub. {hint}") from None
    except Exception as error:  # A full disk, or any of the HTTP client's own errors.
        raise ThinktwiceError(f"Cannot download {name!r}: {first_line(error)}") from error
