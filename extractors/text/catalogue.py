"""A model folder, and the taggers and relation classifiers that it may name."""

from importlib import import_module
from pathlib import Path

import msgspec

from extractors.text.interfaces import RelationClassifier, Tagger
from ontology.errors import NotFoundError
from ontology.loader import Ontology

MANIFEST_FILE = "model.json"
# Each module has `load(folder, ontology)`, and is imported only when it is named.
TAGGERS = {"joint": "extractors.joint.model"}
RELATION_CLASSIFIERS = {"joint": "extractors.joint.model"}


class Manifest(msgspec.Struct):
    tagger: str = "joint"
    relations: str = "joint"


def load_models(folder: Path, ontology: Ontology) -> tuple[Tagger, RelationClassifier]:
    """Load the tagger and the relation classifier that the folder's manifest names."""
    try:
        manifest = msgspec.json.decode((folder / MANIFEST_FILE).read_bytes(), type=Manifest)
        tagger, relations = TAGGERS[manifest.tagger], RELATION_CLASSIFIERS[manifest.relations]
    except (OSError, msgspec.DecodeError, KeyError) as error:
        raise NotFoundError(f"{folder} is not a model folder that `damagegraph train` wrote: {error}") from error
    return import_module(tagger).load(folder, ontology), import_module(relations).load(folder, ontology)
