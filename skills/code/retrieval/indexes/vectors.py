"""Chunks that mean what the query means, by an embedding model."""

from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

from stretto.skills.code.errors import NoModel
from stretto.skills.code.graph.records import Chunk
from stretto.skills.code.index.index import Index
from stretto.skills.code.index.reader import Reader, chunk_from
from stretto.skills.code.retrieval.corpus import Corpus
from stretto.skills.code.retrieval.models import embedder
from stretto.skills.code.retrieval.request import Matches, RepoPath, SearchRequest, matches

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

#: Bytes of a chunk that are embedded. Small models read no further.
_HEAD = 600
_BATCH = 256
_NEAREST = 100
_MODEL_GONE = (
    "The index's vectors were made with it. Run `stretto code index --vectors` with another "
    "embed_model, or `stretto code index --rebuild` to search without vectors."
)
_MISSING = """
    SELECT c.* FROM chunks c JOIN search_files f USING (file)
    WHERE f.role NOT IN ('data', 'generated', 'vendored', 'changelog') AND NOT EXISTS (
        SELECT 1 FROM search_vectors WHERE chunk = c.id AND digest = c.digest AND model = ?
    ) ORDER BY c.path, c.start_byte, c.id
"""
_UNUSED = """
    DELETE FROM search_vectors
    WHERE model != ? OR chunk || ' ' || digest NOT IN (SELECT id || ' ' || digest FROM chunk_rows)
"""


def embed(
    index: Index, model: str | None = None, progress: Callable[[int, int], None] | None = None
) -> int:
    """Embed the chunks that are new or changed, and say how many. It can stop and go on later."""
    with index.read() as reader:
        model = _chosen(model, _model_of(Corpus(reader)))
        chunks = [chunk_from(row) for row in reader.db.execute(_MISSING, [model])]
        if chunks:
            embedder(model)  # A model that cannot be had must not cost the old one's vectors.
        with index.writing() as db:
            db.execute(_UNUSED, [model])
        for start in range(0, len(chunks), _BATCH):
            # By length, because texts that are embedded together are padded to the longest.
            batch = sorted(_texts(reader, chunks[start : start + _BATCH]), key=lambda x: len(x[1]))
            vectors = embedder(model)([text for _, text in batch]).astype("<f2")
            rows = [
                (model, chunk.id, chunk.digest, vector.tobytes())
                for (chunk, _), vector in zip(batch, vectors, strict=True)
            ]
            with index.writing() as db:
                db.executemany("INSERT OR REPLACE INTO search_vectors VALUES (?, ?, ?, ?)", rows)
            if progress:
                progress(start + len(batch), len(chunks))
    return len(chunks)


def has_vectors(reader: Reader) -> bool:
    return reader.db.execute("SELECT 1 FROM search_vectors").fetchone() is not None


def warm(corpus: Corpus) -> None:
    """Load the model, if the corpus has vectors, so that a query's timeout does not count it."""
    if model := _model_of(corpus):
        try:
            embedder(model)
        except NoModel as error:
            raise NoModel(f"{error}\n{_MODEL_GONE}") from None


def vector(request: SearchRequest) -> Matches:
    found = matches()
    for repo, corpus in enumerate(request.corpora):
        if not (model := _model_of(corpus)):
            continue
        version = model, *corpus.rows("SELECT count(*), max(rowid) FROM search_vectors")
        places, matrix = corpus.keep(_matrix, version)
        if not places:
            continue
        cosines = matrix @ embedder(model)([request.query.text])[0]
        # Models differ in what they give unrelated texts, so measure from the typical chunk.
        typical, left = float(cosines.mean()), _NEAREST
        for position in (-cosines).argsort(kind="stable"):
            path, line = places[position]
            if not left or cosines[position] <= typical:
                break
            if request.admits(corpus.files[path]):
                left -= 1
                sure = 2 * (float(cosines[position]) - typical) / (1 - typical)
                match = found[RepoPath(repo, path)]
                match.score = max(match.score, sure)
                if line:
                    match.lines.setdefault(line, sure)
    return found


def _chosen(model: str | None, in_use: str | None) -> str:
    model = (model or in_use or DEFAULT_MODEL).split(",")[0].split(" + ")[0].strip()
    if model.lower() == "none":
        raise NoModel("Vectors need a model, but the setting embed_model is 'none'. Unset it.")
    folder = Path(model).expanduser()
    return str(folder.resolve()) if folder.is_dir() else model


def _model_of(corpus: Corpus) -> str | None:
    rows = corpus.rows("SELECT model FROM search_vectors LIMIT 1")
    return rows[0][0] if rows else None


def _texts(reader: Reader, chunks: list[Chunk]) -> list[tuple[Chunk, str]]:
    texts = []
    for path, group in groupby(chunks, lambda chunk: chunk.path):
        source = reader.source(path)
        for chunk in group:
            start, end = chunk.span[:2]
            head = source[start : min(end, start + 2 * _HEAD)].decode(errors="ignore")
            texts.append((chunk, f"{chunk.symbol or path} {' '.join(head.split())[:_HEAD]}"))
    return texts


def _matrix(corpus: Corpus) -> tuple[list[tuple[str, int]], Any]:
    """Each row's path and line, which is 0 for a whole file, and the vectors."""
    import numpy as np

    rows = corpus.rows(
        "SELECT path, iif(level = 'file', 0, start_line), vector FROM chunks c "
        "JOIN search_vectors v ON v.chunk = c.id AND v.digest = c.digest"
    )
    rows.sort()
    matrix = np.frombuffer(b"".join(row[2] for row in rows), "<f2").astype(np.float32)
    return [row[:2] for row in rows], matrix.reshape(len(rows), -1) if rows else None
