"""Rows from a dataset on the Hugging Face Hub."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from thinktwice.errors import ThinktwiceError

Row = dict[str, Any]


def load_splits(repo: str, config: str | None = None) -> Any:
    """A `datasets.DatasetDict`. The library reads only data files, and runs no dataset's code."""
    with _reaching(repo):
        import datasets

        return datasets.load_dataset(repo, config)


def download_file(repo: str, filename: str) -> Path:
    """One file of a dataset whose rows are too irregular for `datasets`."""
    with _reaching(repo):
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(repo, filename, repo_type="dataset"))


def checksum(rows: list[Row]) -> str:
    """Identifies the rows themselves, however the Hub happens to shard them."""
    return sha256(json.dumps(rows, sort_keys=True, default=str).encode()).hexdigest()


@contextmanager
def _reaching(repo: str) -> Iterator[None]:
    import datasets
    import huggingface_hub.constants

    # Talk to the Hub about the files and nothing else: no usage counts, no viewer service.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    datasets.config.USE_PARQUET_EXPORT = False
    try:
        yield
    except Exception as error:  # The two libraries' failures have no other base in common.
        cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
        raise ThinktwiceError(
            f"Cannot load {repo!r} from the Hugging Face Hub: {cause}."
        ) from error
