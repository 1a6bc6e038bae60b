"""From candidate triples to final triples."""
