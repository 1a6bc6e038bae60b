"""From a document to candidate triples."""
