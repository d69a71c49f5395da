"""Get a benchmark's rows from THINKTWICE_DATA, a pinned public file, or the Hub."""

import gzip
import io
import json
import logging
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from thinktwice.errors import ThinktwiceError
from thinktwice.tasks import hub
from thinktwice.tasks.hub import Row

Fetched = tuple[list[Row], dict[str, str]]  # Rows, and the checksum of what they came from.


@dataclass(frozen=True)
class PublicFile:
    """A file as THINKTWICE_DATA holds it: gzipped, with `sha256` of the uncompressed content."""

    path: str
    sha256: str
    url: str | None = None  # None if no public file has this content.
    nested: bool = False  # The URL serves a JSON object, and the rows are one of its lists.

    def on_disk(self) -> Path | None:
        folders = [folder for folder in (_data_folder(), _cache_folder()) if folder]
        return next((f / self.path for f in folders if (f / self.path).is_file()), None)

    def fetch(self) -> Fetched:
        path = self.on_disk() or self._download()
        try:
            content = gzip.decompress(path.read_bytes())
            rows = _parse(content, lines=".jsonl" in self.path)
        except (OSError, EOFError, ValueError, zlib.error) as error:
            raise ThinktwiceError(f"Cannot read {path} ({error}). Delete or replace it.") from error
        found = sha256(content).hexdigest()
        if found != self.sha256:
            logging.getLogger(__name__).warning(
                "%s differs from the pinned file, so results may not match recorded runs.", path
            )
        return rows, {self.path: found}

    def _download(self) -> Path:
        import pooch

        body = io.BytesIO()
        target = _cache_folder() / self.path
        try:
            pooch.HTTPDownloader(timeout=30, chunk_size=1 << 16)(self.url, body, None)
        except OSError as error:
            raise ThinktwiceError(
                f"Cannot download {self.url} ({type(error).__name__})."
            ) from error
        for content in self._unpacked(body.getvalue()):
            if sha256(content).hexdigest() == self.sha256:
                _write_atomically(target, gzip.compress(content, compresslevel=1))
                return target
        raise ThinktwiceError(f"{self.url} does not have the pinned checksum, so it was not used.")

    def _unpacked(self, body: bytes) -> Iterator[bytes]:
        """What the download may stand for. The checksum decides."""
        try:
            if self.nested:
                for rows in json.loads(body).values():
                    if isinstance(rows, list):
                        yield "".join(json.dumps(row) + "\n" for row in rows).encode()
            else:
                yield gzip.decompress(body) if str(self.url).endswith(".gz") else body
        except (OSError, EOFError, ValueError, AttributeError, zlib.error):
            return


@dataclass(frozen=True)
class HubSplits:
    """Splits of one configuration of a Hub dataset."""

    repo: str
    config: str | None
    splits: tuple[str, ...]

    def fetch(self) -> Fetched:
        dataset = hub.load_splits(self.repo, self.config)
        if missing := [split for split in self.splits if split not in dataset]:
            raise ThinktwiceError(f"{self.repo!r} on the Hub has no {missing[0]!r} split.")
        rows = [row for split in self.splits for row in dataset[split].to_list()]
        name = f"hf:{self.repo}/{self.config or 'default'}/{'+'.join(self.splits)}"
        return rows, {name: hub.checksum(rows)}


@dataclass(frozen=True)
class HubFile:
    """A JSONL file in a Hub dataset."""

    repo: str
    filename: str

    def fetch(self) -> Fetched:
        content = hub.download_file(self.repo, self.filename).read_bytes()
        name = f"hf:{self.repo}/{self.filename}"
        return _parse(content, lines=True), {name: sha256(content).hexdigest()}


def _parse(content: bytes, lines: bool) -> list[Row]:
    if lines:
        return [json.loads(line) for line in content.splitlines() if line.strip()]
    return json.loads(content)


def _data_folder() -> Path | None:
    name = os.environ.get("THINKTWICE_DATA")
    if not name:
        return None
    if not (folder := Path(name).expanduser()).is_dir():
        raise ThinktwiceError(f"THINKTWICE_DATA is {name!r}, which is not a folder.")
    return folder


def _cache_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("thinktwice") / "data"


def _write_atomically(target: Path, content: bytes) -> None:
    partial = target.with_name(f"{target.name}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(target)
    except OSError as error:
        raise ThinktwiceError(f"Cannot write {target}: {error.strerror}.") from error
