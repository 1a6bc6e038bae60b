-- The catalog of a store. A commit here is the only thing that publishes a change.

-- Single values, such as the generation, the names of the snapshots, the settings and the ontology as stored.
CREATE TABLE state (name TEXT PRIMARY KEY, value);

-- Narrow, so that listing and filtering read few pages.
CREATE TABLE reports (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    digest TEXT NOT NULL,
    source TEXT NOT NULL,
    recipe TEXT NOT NULL,
    generation INTEGER NOT NULL,
    vehicle TEXT,
    confidence REAL NOT NULL,
    needs_review INTEGER NOT NULL,
    violations INTEGER NOT NULL,
    review TEXT NOT NULL
);
CREATE INDEX reports_by_recipe ON reports (recipe);
CREATE INDEX reports_by_generation ON reports (generation);
CREATE INDEX reports_by_vehicle ON reports (vehicle) WHERE vehicle IS NOT NULL;
CREATE INDEX reports_to_review ON reports (review != 'flagged', needs_review DESC, confidence) WHERE review != 'reviewed';

-- Both compressed: a Derivation as JSON, and the asserted N-Triples, an empty line, then the inferred ones.
CREATE TABLE contents (number INTEGER PRIMARY KEY, derivation BLOB NOT NULL, triples BLOB NOT NULL);

-- What data sets read, compressed: see queries/datasets/listing.py.
CREATE TABLE listings (number INTEGER PRIMARY KEY, content BLOB NOT NULL);

-- Each kind of finding once, with how many there are, so that totals and filters read little.
CREATE TABLE kinds (
    kind INTEGER PRIMARY KEY,
    part TEXT NOT NULL,
    damage TEXT NOT NULL,
    place TEXT NOT NULL,
    severity TEXT NOT NULL,
    findings INTEGER NOT NULL,
    UNIQUE (part, damage, place, severity)
);
CREATE TABLE findings (
    number INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind INTEGER NOT NULL,
    PRIMARY KEY (number, position)
) WITHOUT ROWID;
CREATE TRIGGER finding_removed AFTER DELETE ON findings BEGIN
    UPDATE kinds SET findings = findings - 1 WHERE kind = old.kind;
    DELETE FROM kinds WHERE kind = old.kind AND findings = 0;
END;

CREATE VIRTUAL TABLE words USING fts5 (folded, detail = none, columnsize = 0);

-- Triples that are not about one report's own nodes, with the number of reports (and the ontology) that hold each.
CREATE TABLE shared (digest BLOB PRIMARY KEY, holders INTEGER NOT NULL) WITHOUT ROWID;

-- What left the default graph, compressed, so that a copy of it can catch up.
CREATE TABLE removals (generation INTEGER NOT NULL, triples BLOB NOT NULL);
CREATE INDEX removals_by_generation ON removals (generation);

-- PDFs and photos.
CREATE TABLE blobs (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE attachments (number INTEGER NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (number, digest)) WITHOUT ROWID;
CREATE INDEX attachments_by_digest ON attachments (digest);

-- Extensions, named graphs, corrections and whatever else a feature keeps. A NULL content marks a deletion.
CREATE TABLE documents (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    generation INTEGER NOT NULL,
    content BLOB,
    PRIMARY KEY (kind, name)
);
