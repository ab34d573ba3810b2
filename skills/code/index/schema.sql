-- Format 1. `PRAGMA user_version` holds that number. fulltext/schema.sql has the other tables.
-- Those made IF NOT EXISTS outlive a change of `recipe`. Any change of a table is a new format.
--
-- A row with `born` and `died` belongs to each snapshot from the first up to, but not including,
-- the second. Rows born after the latest snapshot are the draft, which no reader sees.

-- `recipe` names the versions of the code that made the rows, `draft` is the next snapshot's
-- number, `generation` counts the changes to `declarations`, and `shallow` lists the commits at
-- which a shallow clone ended when its history was read.
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY,
    created REAL NOT NULL,
    checked REAL NOT NULL,  -- It holds every change that was made before this time.
    head TEXT,              -- The commit that was checked out.
    held_until REAL NOT NULL DEFAULT 0
);

CREATE TABLE file_rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,
    language TEXT,
    digest TEXT NOT NULL,     -- The ID that git gives these bytes. Empty if they were not read.
    size INTEGER NOT NULL,
    lines INTEGER NOT NULL,
    errors INTEGER NOT NULL,  -- Places with bad syntax.
    skipped TEXT,             -- Why it has no text, symbols or chunks.
    stamp TEXT NOT NULL,      -- While `stat` gives this, the file need not be read again.
    born INTEGER NOT NULL,
    died INTEGER
);
CREATE INDEX file_paths ON file_rows (path);

CREATE TABLE texts (file INTEGER PRIMARY KEY, source BLOB NOT NULL);  -- In UTF-8.

-- Numbers for symbol IDs, which are long, and which edges would otherwise repeat.
CREATE TABLE nodes (node INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);

CREATE TABLE symbol_rows (
    file INTEGER NOT NULL,
    node INTEGER NOT NULL,
    name TEXT NOT NULL,
    qualified_name TEXT NOT NULL,
    kind TEXT NOT NULL,
    parent TEXT,
    start_byte INTEGER NOT NULL,
    end_byte INTEGER NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    start_column INTEGER NOT NULL,
    end_column INTEGER NOT NULL,
    name_span TEXT NOT NULL,  -- The same six numbers, with spaces between.
    signature TEXT NOT NULL,
    type TEXT NOT NULL,
    doc TEXT NOT NULL
);
CREATE INDEX symbol_files ON symbol_rows (file);
CREATE INDEX symbol_nodes ON symbol_rows (node);
CREATE INDEX symbol_names ON symbol_rows (name COLLATE NOCASE, file) WHERE kind != 'parameter';

CREATE TABLE chunk_rows (
    file INTEGER NOT NULL,
    id TEXT NOT NULL,
    level TEXT NOT NULL,
    name TEXT NOT NULL,
    parent TEXT,
    symbol TEXT,
    start_byte INTEGER NOT NULL,
    end_byte INTEGER NOT NULL,
    start_line INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    start_column INTEGER NOT NULL,
    end_column INTEGER NOT NULL,
    digest TEXT NOT NULL
);
CREATE INDEX chunk_files ON chunk_rows (file);

CREATE TABLE import_rows (
    file INTEGER NOT NULL,
    module TEXT NOT NULL,
    name TEXT NOT NULL,
    alias TEXT NOT NULL,
    line INTEGER NOT NULL
);
CREATE INDEX import_files ON import_rows (file);

-- A file's edges can change while it does not, so they have lives of their own.
-- A `?` before the kind marks an unresolved use, whose target only gives the name.
CREATE TABLE edge_rows (
    file INTEGER NOT NULL,
    source INTEGER NOT NULL,
    kind TEXT NOT NULL,
    target INTEGER NOT NULL,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    guess INTEGER NOT NULL,
    born INTEGER NOT NULL,
    died INTEGER
);
CREATE INDEX edge_files ON edge_rows (file);
CREATE INDEX edge_sources ON edge_rows (source);
CREATE INDEX edge_targets ON edge_rows (target);
CREATE INDEX dead_edges ON edge_rows (died) WHERE died IS NOT NULL;

-- PageRank over the files. Those that no edge joins to another are left out.
CREATE TABLE rank_rows (
    snapshot INTEGER NOT NULL,
    path TEXT NOT NULL,
    rank REAL NOT NULL,
    PRIMARY KEY (snapshot, path)
) WITHOUT ROWID;

-- Chunks that got another ID. These rows outlive their snapshots.
CREATE TABLE IF NOT EXISTS renames (
    snapshot INTEGER NOT NULL,
    old TEXT NOT NULL,
    new TEXT NOT NULL,
    similarity REAL NOT NULL
);
CREATE INDEX IF NOT EXISTS old_names ON renames (old);

-- The linker's own tables, which describe only the newest version of each file.

CREATE TABLE declarations (key TEXT NOT NULL, file INTEGER NOT NULL, declaration TEXT NOT NULL);
CREATE INDEX declaration_keys ON declarations (key);
CREATE INDEX declaration_files ON declarations (file);

-- Both are JSON, deflated: the references, and the edges that need no linking.
CREATE TABLE units (file INTEGER PRIMARY KEY, unit BLOB NOT NULL, edges BLOB NOT NULL);

-- A unit without a row here has yet to be linked.
CREATE TABLE links (
    file INTEGER PRIMARY KEY,
    uses TEXT NOT NULL,      -- JSON: for each other file, how much this one depends on it.
    consulted BLOB NOT NULL  -- The CRC-32 of each key that was asked for, little-endian.
);

-- CRC-32s of keys whose declarations have changed since `links` was last compared with them.
CREATE TABLE changed_keys (key INTEGER PRIMARY KEY);

-- The latest commits, without merges, as of the newest snapshot.
CREATE TABLE commits (
    sha TEXT PRIMARY KEY,
    age INTEGER NOT NULL,  -- 0 for the newest.
    time INTEGER NOT NULL,
    subject TEXT NOT NULL,
    paths TEXT NOT NULL    -- A JSON list.
) WITHOUT ROWID;

-- A model's sentence about a file, by the file's digest.
CREATE TABLE IF NOT EXISTS summaries (digest TEXT PRIMARY KEY, summary TEXT NOT NULL) WITHOUT ROWID;
