"""Trains a store's photo model from labelled photos and reviewed reports."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from extractors.photos import DEFAULT_ENCODER
from extractors.photos.encoder import load_encoder
from extractors.photos.fitting import Score, fit_classifiers
from extractors.photos.labels import ASPECTS, LabelledFile, read_labels
from extractors.readers.photos import PhotoFolder
from kg.graph import KnowledgeGraph
from kg.photos import PhotoModel, captioned
from kg.store.catalog import PHOTO_MODEL
from kg.store.entries import Derivation
from ontology.categories import category_of
from ontology.errors import InputError
from ontology.loader import Ontology
from ontology.records import Finding, Photo, Side
from reasoning.fusion.network import Case
from reasoning.resolution.knowledge import is_unspecified


class Trained(NamedTuple):
    encoder: str
    labelled_photos: int
    reviewed_photos: int
    scores: dict[str, Score]  # cross-validated, by aspect
    reports_changed: int


def train(
    graph: KnowledgeGraph,
    labels: Path | None = None,
    *,
    encoder: str = DEFAULT_ENCODER,
    progress: Callable[[int], object] = lambda _: None,
) -> Trained:
    """Fit the classifiers and the network, keep them in the store, and derive again the reports that have photos.

    `encoder` is a model's name on the Hugging Face hub, or its folder.
    """
    ontology = graph.ontology
    encoder = str(Path(encoder).resolve()) if Path(encoder).is_dir() else encoder
    files = read_labels(Path(labels), ontology) if labels else []
    reviewed: list[tuple[Photo, Finding]] = []
    counts = Counter[Case]()
    with graph.read() as catalog:
        for derivation in catalog.derivations():
            reviewed += _reviewed_photos(derivation, ontology, catalog.settings.driver_side)
            # The network does not learn from what it concluded itself, unless a person has approved that.
            is_trusted = derivation.review == "reviewed"
            sure = (f for f in derivation.findings if is_trusted or not (f.damage_origin.photo or f.needs_review))
            counts.update(_case(ontology, f.part, f.damage, f.severity, f.action) for f in sure)
        if not files and not reviewed:
            raise InputError("There is nothing to train on: give a table of labelled photos, or review some reports.")
        model, vectors = load_encoder(encoder), []
        stored = (replace(photo, content=catalog.blob(photo.digest)) for photo, _ in reviewed)
        for photo in chain(map(_photo_in, files), stored):
            vectors.append(model.encode(photo))
            progress(len(vectors))
    cases = [_case(ontology, *map(each.labels.get, ASPECTS)) for each in files]
    counts.update(cases)
    cases += [_case(ontology, found.part, found.damage, found.severity) for _, found in reviewed]
    classifiers, scores = fit_classifiers(np.stack(vectors), {a: [getattr(c, a) for c in cases] for a in ASPECTS})
    changed = put_model(graph, PhotoModel(encoder, classifiers, list(counts.items())))
    return Trained(encoder, len(files), len(reviewed), scores, changed)


def put_model(graph: KnowledgeGraph, model: PhotoModel | None) -> int:
    """Replace the store's model, or with None turn recognition off. Count the reports that changed."""
    with graph.write() as writer:
        before = writer.recipe().digest
        writer.put_document(*PHOTO_MODEL, msgspec.json.encode(model) if model else None)
        with_photos = [each.report.id for each in writer.derivations() if each.report.photos]
        # A report without photos is as up to date as it was.
        writer.sql.execute("UPDATE reports SET recipe = ? WHERE recipe = ?", (writer.recipe().digest, before))
        return len(writer.rederive(with_photos, workers=1).changed)


def _photo_in(file: LabelledFile) -> Photo:
    """Take a file in as a report's photo is, so that the model is trained on what it will be shown."""
    path = file.path.resolve()
    try:
        return PhotoFolder(path.parent, path.parent, set()).load(path.name)
    except InputError as error:
        raise InputError(f"{file.path} cannot be used: {error}.") from error


def _case(ontology: Ontology, part: str | None, damage: str | None, *stated: str | None) -> Case:
    damage = None if not damage or is_unspecified(ontology, damage) else damage
    return Case(*(cls and (category_of(ontology, cls) or cls) for cls in (part, damage)), *stated)


def _reviewed_photos(derivation: Derivation, ontology: Ontology, side: Side) -> Iterator[tuple[Photo, Finding]]:
    """Give each photo of an approved report that belongs to exactly one finding."""
    photos, findings = derivation.report.photos, derivation.findings
    for photo in photos if derivation.review == "reviewed" else ():
        part, place = captioned(ontology, photo, derivation.report.driver_side or side)
        shown = [found for found in findings if found.damage_origin.photo == photo.digest]
        shown = shown or [found for found in findings if found.part == part and place in (None, found.place)]
        if len(shown := shown or (list(findings) if len(photos) == 1 and not part else [])) == 1:
            yield photo, shown[0]
