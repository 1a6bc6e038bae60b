import pytest

from extractors.text.extractor import TextExtractor
from ontology.loader import load_ontology


@pytest.fixture(scope="session")
def extractor():
    return TextExtractor(load_ontology())
