"""Makes a report of a document."""

from extractors.readers.context import Context
from extractors.readers.layout import Layout
from ontology.records import Report


def read_document(layout: Layout, context: Context) -> Report:
    return Report(text=layout.text)
