"""Learning from corrections: synonyms, suppressed matches and field patterns, kept as an extension of the ontology."""
