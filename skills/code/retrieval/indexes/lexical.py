"""BM25 over each file's text, symbol names and path, and then over the best files' passages."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from stretto.skills.code.fulltext.tables import IMPORT_MARK
from stretto.skills.code.retrieval.corpus import Corpus, CorpusFile
from stretto.skills.code.retrieval.priors import role_weights
from stretto.skills.code.retrieval.request import FileMatch, Matches, RepoPath, SearchRequest, best

#: A passage is two runs of this many lines, so that passages overlap by half.
_RUN = 8
_PASSAGES = 12
#: The most files, and terms in them, that are read for passages. The rest are ranked as wholes.
_READ, _READ_TERMS = 40, 200_000
#: A term is followed through this many lines of a file. It tells them apart no further.
_MOST_LINES = 150
#: Terms worth less than this of the best one are on many lines, and decide nothing.
_SLIGHT = 0.1
#: What a term counts for in an import. That only names what the code further down uses.
_IMPORT = 0.25
#: A term's weight, and the lines that have it.
_Term = tuple[float, list[int]]


def lexical(request: SearchRequest) -> Matches:
    roles = role_weights(request)
    scores = score_files(request, request.admits)
    weighed = ((place, score * roles[request.entry(place).role]) for place, score in scores.items())
    # Twice as many as will vote, since other priors may yet change their order.
    found = {place: FileMatch(scores[place]) for place, _ in best(weighed, 2 * request.depth)}
    worth, left = request.weigh(), _READ_TERMS
    for place, match in islice(found.items(), _READ):
        if left <= 0:
            break
        # A huge file must not use up the turn of all that follow it.
        left -= min(request.entry(place).length, _READ_TERMS // 10)
        match.lines = passages(request, place, worth)
        match.score += request.tuning.passage * max(match.lines.values(), default=0)
    top = max((match.score for match in found.values()), default=0) or 1
    for match in found.values():
        match.score /= top
    return found


def score_files(
    request: SearchRequest, admits: Callable[[CorpusFile], bool]
) -> dict[RepoPath, float]:
    tuning, scores = request.tuning, dict[RepoPath, float]()
    k, b = tuning.saturation, tuning.length
    in_path, in_names = (0, tuning.folder, tuning.file_name), tuning.names
    for repo, corpus in enumerate(request.corpora):
        files, totals = corpus.by_id, defaultdict[int, float](float)
        lengths, name_lengths = corpus.keep(_relative_lengths)
        admitted = {file for file, entry in files.items() if admits(entry)}
        for term, weight in request.weigh().items():
            postings = request.postings(term)[repo]
            for file in admitted.intersection(postings):
                text, names, path = postings[file]
                score = text and text / (text + k * (1 - b + b * lengths[file]))
                if names:
                    score += in_names * names / (names + k * (1 - b + b * name_lengths[file]))
                totals[file] += weight * (score + in_path[path])
        scores |= {RepoPath(repo, files[file].path): total for file, total in totals.items()}
    return scores


def passages(
    request: SearchRequest, place: RepoPath, worth: Mapping[str, float]
) -> dict[int, float]:
    """The scores of a file's best passages, each under its best line."""
    file = request.entry(place).id
    query = "SELECT terms FROM search_lines WHERE file = ?"
    text = zlib.decompress(request.corpora[place.repo].rows(query, file)[0][0])
    held = {term: worth[term] for term in worth if file in request.postings(term)[place.repo]}
    least = _SLIGHT * max(held.values(), default=0)
    code, imports = list[_Term](), list[_Term]()
    for term, weight in held.items():
        if weight >= least:
            lines = list(islice(_lines_with(term, text), _MOST_LINES))
            code.append((weight, [line for line, imported in lines if not imported]))
            imports.append((weight * _IMPORT, [line for line, imported in lines if imported]))
    return _best_passages(imports) | _best_passages(code)


def _best_passages(terms: list[_Term]) -> dict[int, float]:
    lines, scores = defaultdict[int, float](float), defaultdict[int, float](float)
    for weight, having in terms:
        counts = defaultdict[int, int](int)
        for line in having:
            lines[line] += weight
            counts[line // _RUN] += 1
            counts[line // _RUN - 1] += 1
        for run, count in counts.items():
            scores[run] += weight * count / (count + 0.5)
    found: dict[int, float] = {}
    for run in sorted(scores, key=lambda run: (-scores[run], run))[:_PASSAGES]:
        line = max(range(run * _RUN, (run + 2) * _RUN), key=lambda line: lines.get(line, -1))
        found.setdefault(line, scores[run])
    return found


def _lines_with(term: str, text: bytes) -> Iterator[tuple[int, bool]]:
    """Each with whether it is part of an import."""
    sought, line, start = f" {term} ".encode(), 1, 0
    while (at := text.find(sought, start)) >= 0:
        line += text.count(b"\n", start, at)
        start = text.find(b"\n", at)
        yield line, text.endswith(IMPORT_MARK, at, start)


def _relative_lengths(corpus: Corpus) -> tuple[dict[int, float], dict[int, float]]:
    """Of each file's text, and of its symbols' names, against the mean of those that have any."""

    def relative(lengths: dict[int, int]) -> dict[int, float]:
        mean = sum(lengths.values()) / (sum(map(bool, lengths.values())) or 1) or 1
        return {file: length / mean for file, length in lengths.items()}

    entries = corpus.files.values()
    return relative({e.id: e.length for e in entries}), relative({e.id: e.names for e in entries})
