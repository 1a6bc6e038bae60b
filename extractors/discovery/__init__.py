"""Finds in reports the terms that the ontology lacks, and how they hang together."""
