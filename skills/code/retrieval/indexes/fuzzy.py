"""The symbols that a misspelt word may mean."""

from stretto.skills.code.fulltext.entities import last_part
from stretto.skills.code.fulltext.terms import joined
from stretto.skills.code.retrieval.indexes.symbols import near, places_of
from stretto.skills.code.retrieval.request import Matches, RepoPath, SearchRequest, matches

_MOST_WORDS = 8
#: Indexed by edit distance.
_SURE = (1.0, 0.9, 0.6)


def fuzzy(request: SearchRequest) -> Matches:
    query, found = request.query, matches()
    names = {last_part(name) for name in query.names}
    # A word that some file holds is taken as meant.
    unknown = [
        word
        for word in dict.fromkeys(query.words)
        if len(word) > 3 and not word.isdigit() and not any(request.postings(joined(word)))
    ]
    for repo, corpus in enumerate(request.corpora):
        for word in unknown[:_MOST_WORDS]:
            for spelling, edits in near(corpus, word):
                sure = _SURE[edits] * (1 if word in names else 0.4)
                for path, line, share in places_of(corpus, spelling):
                    found[RepoPath(repo, path)].add(sure * share, line)
    return found
