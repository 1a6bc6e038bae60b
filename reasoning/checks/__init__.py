"""Checks of an ontology that need no store."""
