"""The store on disk: a SQLite catalog, which is the record of truth, and Oxigraph snapshots made from it."""
