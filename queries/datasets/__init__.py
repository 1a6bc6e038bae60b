"""Tables for modelling, made from the triples of a store or of a remote endpoint."""
