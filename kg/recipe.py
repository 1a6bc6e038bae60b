"""All that decides a report's triples, apart from the report itself."""

import hashlib
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

import msgspec

import extractors
from kg.settings import Settings
from ontology.extending import extended
from ontology.loader import TURTLE_FOLDER, Ontology, load_ontology
from ontology.terms import Triple

# Raise this when a change to the code alters the triples of a stored report, so that stores ask for `rederive`.
DERIVATION_VERSION = 1
BUNDLED_MODELS = Path(extractors.__file__).with_name("models")


class Recipe(msgspec.Struct, frozen=True, dict=True):
    """A store's settings and extensions, with the installed ontology and models. Workers are sent this."""

    settings: Settings = Settings()
    extensions: dict[str, bytes] = {}  # each is a list of triples, as JSON
    photo_model: bytes | None = None

    @cached_property
    def ontology_digest(self) -> str:
        """A digest of the ontology's files, which takes no parsing."""
        return _digest([_installed_digest(TURTLE_FOLDER).encode(), *self.extensions.values()])

    @cached_property
    def digest(self) -> str:
        """Reports that were derived under another digest are due to be derived again."""
        # A folder counts by its content, wherever it is. Defaults are left out, so a new setting changes no digest.
        folders = {name: folder_digest(folder) for name, folder in self.settings.folders().items()}
        values, defaults = msgspec.structs.asdict(self.settings), msgspec.structs.asdict(Settings())
        settings = {name: value for name, value in values.items() if value != defaults[name]} | folders
        if self.photo_model:
            settings["photo_model"] = _digest([self.photo_model])
        installed = [DERIVATION_VERSION, self.ontology_digest, _installed_digest(BUNDLED_MODELS)]
        return _digest([msgspec.json.encode([installed, settings])])

    def ontology(self) -> Ontology:
        """Give the bundled ontology with the extensions."""
        return _extended(tuple(self.extensions.values())) if self.extensions else load_ontology()


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)


def folder_digest(folder: Path) -> str:
    """Give a digest of a folder's files, reading again only those that have changed."""
    return _digest(_file_digest(path, path.stat().st_mtime_ns) for path in files_under(folder))


_installed_digest = cache(folder_digest)


@cache
def _file_digest(path: Path, _modified: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


@lru_cache(maxsize=2)
def _extended(extensions: tuple[bytes, ...]) -> Ontology:
    added = [triple for content in extensions for triple in msgspec.json.decode(content, type=list[Triple])]
    return extended(load_ontology(), added)
