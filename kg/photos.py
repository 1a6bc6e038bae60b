"""Weighs a report's photos with the store's photo model. Only reports that have photos come here."""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from extractors.photos.classifier import Classifiers
from extractors.photos.encoder import load_encoder
from extractors.text.lexicon import Lexicon
from kg.store.entries import Derivation
from ontology.errors import DamageGraphError
from ontology.loader import Ontology
from ontology.records import Decision, Photo, Record, Report, Side
from ontology.terms import Term
from reasoning.fusion.network import Case, Network
from reasoning.fusion.photos import Fusion, Sighting


class PhotoModel(Record, frozen=True):
    """What a store keeps, as JSON. It holds no photo, and no vector of a single photo."""

    encoder: str
    classifiers: Classifiers
    cases: list[tuple[Case, int]]  # counted, for the network's tables


def weigh_photos(document: bytes, ontology: Ontology, report: Report, derivation: Derivation, side: Side) -> Derivation:
    """Fuse the photos of `report`, which has their bytes, with the findings of its words."""
    model, network = _load(document, ontology)
    reading = derivation.reading
    try:
        encoder = load_encoder(model.encoder)
        sightings = [
            Sighting(photo, model.classifiers.look(encoder.encode(photo)), *captioned(ontology, photo, side))
            for photo in report.photos
        ]
    except DamageGraphError as error:  # the report is worth keeping without them
        unread = Decision("dropped", "implicit", f"The photos were not weighed: {error}")
        return replace(derivation, reading=replace(reading, decisions=(*reading.decisions, unread)), needs_review=True)
    mentioned = [each.concept for each in derivation.extraction.mentions if each.kind == "CarParts" and each.concept]
    fusion = Fusion(ontology, network, model.classifiers.priors(), report, derivation.findings, mentioned)
    fusion.weigh(sightings)
    return replace(
        derivation,
        findings=tuple(fusion.findings),
        reading=replace(reading, decisions=(*reading.decisions, *fusion.decisions)),
        needs_review=derivation.needs_review or fusion.is_disputed,
    )


def captioned(ontology: Ontology, photo: Photo, side: Side) -> tuple[Term | None, str | None]:
    """Give the part and the place that a photo's caption names."""
    lexicon, caption = Lexicon.of(ontology), (photo.caption or "")[:300]
    return lexicon.link(caption, "CarParts"), lexicon.place(caption, side)


@lru_cache(maxsize=2)
def _load(document: bytes, ontology: Ontology) -> tuple[PhotoModel, Network]:
    model = msgspec.json.decode(document, type=PhotoModel)
    return model, Network(ontology, model.cases)
