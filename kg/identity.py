"""What makes two reports the same: their content, whatever file, row or spelling of a number it came in."""

import hashlib
from decimal import Decimal
from typing import Any

import msgspec

from ontology.records import Report

_NOT_CONTENT = frozenset(
    {"source", "where", "field_origins", "origin", "part_origin", "damage_origin", "document", "content"}
    | {"bare_dollars"}
)


def content_digest(report: Report) -> str:
    """Give a digest of what a report says, without its id."""
    content = _content(msgspec.structs.replace(report, id="", triples=tuple(sorted(report.triples))))
    return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:32]


def blobs_of(report: Report) -> dict[str, bytes]:
    """Give the report's photos and document, by digest."""
    blobs = {photo.digest: photo.content for photo in report.photos if photo.content is not None}
    return blobs | ({blob_digest(report.document): report.document} if report.document else {})


def blob_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(value: Any) -> Any:
    """Leave out empty fields too, so that a digest outlives the addition of a field to a record."""
    if isinstance(value, msgspec.Struct):
        fields = msgspec.structs.asdict(value).items()
        return {name: _content(item) for name, item in fields if name not in _NOT_CONTENT and (item or item == 0)}
    if isinstance(value, tuple):
        return [_content(item) for item in value]
    return value.normalize() if isinstance(value, Decimal) else value
