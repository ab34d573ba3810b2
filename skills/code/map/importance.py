"""How important each file is, and which are most likely to need care."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log1p

from stretto.skills.code.index.reader import Reader
from stretto.skills.code.retrieval.indexes.runtime import coverage

#: The parts of a score. Each signal runs from 0 to 1.
_CENTRALITY, _EDITS, _RECENCY, _COVERAGE = 0.55, 0.2, 0.15, 0.1
#: What is not source counts for less.
_ROLES = {"source": 1, "document": 0.4, "config": 0.3, "test": 0.25, "example": 0.25}
_OTHER_ROLES = 0.05
#: Seconds before the newest commit, and not before now, so that a quiet project keeps its map.
_HALF_LIFE = 30 * 86400
#: A commit with more files, such as an import or a reformatting, says nothing about any of them.
_SWEEPING = 50


@dataclass(frozen=True, slots=True)
class FileImportance:
    path: str
    role: str
    lines: int
    score: float
    centrality: float
    recency: float
    #: How many of the latest commits changed it.
    edits: int
    #: The share of its lines that tests ran, if a report was indexed.
    coverage: float | None


def importances(reader: Reader, focus: Sequence[str] = ()) -> list[FileImportance]:
    """Best first. The files in `focus`, and then those joined to them, move up."""
    edits, recency = _history(reader)
    covered, near = coverage(reader), _nearness(reader, focus)
    roles = dict(reader.db.execute("SELECT path, role FROM files JOIN search_files ON file = id"))
    # Both have long tails, so on a straight scale all but a few files would tie at 0.
    least = min(reader.ranks.values(), default=1)
    most_rank = log1p(max(reader.ranks.values(), default=1) / least)
    most_edits = log1p(max(edits.values(), default=1))
    found = []
    for path, file in reader.files.items():
        centrality = log1p(reader.ranks.get(path, 0) / least) / most_rank
        score = (
            _CENTRALITY * centrality
            + _EDITS * log1p(edits[path]) / most_edits
            + _RECENCY * recency.get(path, 0)
            + _COVERAGE * covered.get(path, 0)
        )
        score = score * _ROLES.get(roles[path], _OTHER_ROLES) + near.get(path, 0)
        found.append(
            FileImportance(
                path=path,
                role=roles[path],
                lines=file.lines,
                score=round(score, 4),
                centrality=round(centrality, 4),
                recency=round(recency.get(path, 0), 4),
                edits=edits[path],
                coverage=covered.get(path),
            )
        )
    return sorted(found, key=lambda one: (-one.score, -one.lines, one.path))


def hot_spots(files: Sequence[FileImportance]) -> list[FileImportance]:
    """Source that changes often, worst first: what is long, central and untested is worse."""

    def heat(one: FileImportance) -> float:
        return one.edits * log1p(one.lines) * (1 + one.centrality) * (2 - (one.coverage or 0))

    edited = [one for one in files if one.role == "source" and one.edits > 1]
    return sorted(edited, key=lambda one: (-heat(one), one.path))


def _history(reader: Reader) -> tuple[Counter[str], dict[str, float]]:
    commits = [one for one in reader.commits() if len(one.paths) <= _SWEEPING]
    newest = max((one.time for one in commits), default=0)
    edits, recency = Counter[str](), dict[str, float]()
    for commit in commits:
        for path in filter(reader.files.__contains__, commit.paths):
            edits[path] += 1
            recency.setdefault(path, 0.5 ** ((newest - commit.time) / _HALF_LIFE))
    return edits, recency


def _nearness(reader: Reader, focus: Sequence[str]) -> dict[str, float]:
    used = """
        SELECT s.path FROM edges e CROSS JOIN symbols s ON s.id = e.target
        WHERE e.path = ? AND NOT guess
    """
    using = """
        SELECT e.path FROM symbols s CROSS JOIN edges e ON s.id = e.target
        WHERE s.path = ? AND NOT guess
    """
    edges = Counter(
        other
        for path in focus
        for query in (used, using)
        for (other,) in reader.db.execute(query, [path])
        if other not in focus
    )
    most = log1p(max(edges.values(), default=1))
    near = {path: log1p(count) / most / 2 for path, count in edges.items()}
    return near | dict.fromkeys(focus, 2)
