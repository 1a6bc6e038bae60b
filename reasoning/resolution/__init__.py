"""Type and validation reasoning: from scored candidate triples to findings."""
