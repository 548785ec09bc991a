"""The file that `Clustering.save` writes: a ZIP archive of JSON and raw arrays, with no pickle."""

import json
import zipfile
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .atomic import FilePath, replacing
from .cluster import Cluster
from .encoding import Decoder, Encoder

FORMAT = "subspacelab clustering"
VERSION = 1
MAX_BYTES = 8_000_000_000  # unpacked
_DOCUMENT, _BLOCK = "clustering.json", "arrays.bin"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)

Result = TypeVar("Result")


class _RefusedError(ValueError):
    """A sound file that this release cannot open."""


def write(path: FilePath, clusters: Sequence[Cluster], **attributes: Any) -> None:
    """`attributes` are the other arguments of `Clustering`."""
    encoder = Encoder()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "attributes": encoder.fields(attributes),
        "clusters": [encoder.fields(_saved_attributes(cluster)) for cluster in clusters],
    }
    text = json.dumps(document, allow_nan=False, separators=(",", ":"))
    _check_size(len(text) + len(encoder.block))
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, text)
        archive.writestr(_BLOCK, encoder.block)


def _saved_attributes(cluster: Cluster) -> dict[str, Any]:
    names = (name for name in Cluster.__dataclass_fields__ if name != "column_names")
    return {name: value for name in names if (value := getattr(cluster, name)) is not None}


def read(path: FilePath, build: Callable[..., Result]) -> Result:
    """`build(clusters, **attributes)`, from what `write` was given."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(sum(member.file_size for member in archive.infolist()))
                document = json.loads(archive.read(_DOCUMENT))
                _check_version(document)
                decoder = Decoder(archive.read(_BLOCK))
            entries = map(decoder.fields, document["clusters"])
            clusters = [Cluster(entry.pop("members"), **entry) for entry in entries]
            return build(clusters, **decoder.fields(document["attributes"]))
        except _RefusedError as error:
            raise ValueError(f"{path.name}: {error}") from None
        except _DAMAGE as error:
            raise ValueError(
                f"{path.name} is damaged, or was not written by Clustering.save ({error})."
            ) from error


def _check_version(document: dict[str, Any]) -> None:
    if document["format"] != FORMAT or document["version"] < 1:
        raise ValueError("it names another format")
    if document["version"] > VERSION:
        raise _RefusedError(
            f"It was saved in format {document['version']} by a newer subspacelab; this one reads "
            f"up to format {VERSION}. Upgrade to open it."
        )


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise _RefusedError(f"The result takes {n_bytes:,} bytes; the limit is {MAX_BYTES:,}.")
