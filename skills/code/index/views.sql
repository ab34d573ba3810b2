-- What a reader sees of snapshot {snapshot}.

CREATE TEMP VIEW files AS
SELECT id, path, language, digest, size, lines, errors FROM file_rows
WHERE born <= {snapshot} AND (died IS NULL OR died > {snapshot}) AND skipped IS NULL;

CREATE TEMP VIEW skipped AS
SELECT path, skipped AS reason FROM file_rows
WHERE born <= {snapshot} AND (died IS NULL OR died > {snapshot}) AND skipped IS NOT NULL;

CREATE TEMP VIEW symbols AS
SELECT n.id, f.path, s.name, s.qualified_name, s.kind, s.parent,
    s.start_byte, s.end_byte, s.start_line, s.end_line, s.start_column, s.end_column,
    s.name_span, s.signature, s.type, s.doc, s.file, s.node
FROM symbol_rows s JOIN files f ON f.id = s.file JOIN nodes n ON n.node = s.node;

CREATE TEMP VIEW chunks AS
SELECT c.id, f.path, c.level, c.name, c.parent, c.symbol,
    c.start_byte, c.end_byte, c.start_line, c.end_line, c.start_column, c.end_column,
    c.digest, c.file
FROM chunk_rows c JOIN files f ON f.id = c.file;

CREATE TEMP VIEW imports AS
SELECT i.module, i.name, i.alias, i.line, f.path, i.file
FROM import_rows i JOIN files f ON f.id = i.file;

CREATE TEMP VIEW uses AS
SELECT s.id AS source, e.kind, t.id AS target, e.line, e.col, e.guess, f.path, e.file
FROM edge_rows e
JOIN nodes s ON s.node = e.source JOIN nodes t ON t.node = e.target JOIN file_rows f ON f.id = e.file
WHERE e.born <= {snapshot} AND (e.died IS NULL OR e.died > {snapshot});

CREATE TEMP VIEW edges AS SELECT * FROM uses WHERE kind NOT LIKE '?%';

CREATE TEMP VIEW ranks AS SELECT path, rank FROM rank_rows WHERE snapshot = {snapshot};
