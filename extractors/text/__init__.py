"""Free text to mentions and candidate triples."""
