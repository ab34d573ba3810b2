"""The interface to one repository's memory."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache

from stretto.skills.code.diffs import paths_of
from stretto.skills.code.errors import UnusableFile
from stretto.skills.code.git import branches, commit_of, require_commit, top_of
from stretto.skills.code.index.paths import folder
from stretto.skills.code.memory import history
from stretto.skills.code.memory.briefing import brief
from stretto.skills.code.memory.conventions.learn import conventions
from stretto.skills.code.memory.fates import fate_of
from stretto.skills.code.memory.patterns import patterns
from stretto.skills.code.memory.records import Comment, Fate, PatchCase, PatchRecord, Recall
from stretto.skills.code.memory.similarity import similar
from stretto.skills.code.memory.store import MemoryStore, PatchRow, file_of

#: How many of the latest patches a recall looks at.
REACH = 1000
_SIMILAR = 4


class Memory:
    """`at` names the commit in whose history the outcomes are looked for."""

    def __init__(self, root: str | os.PathLike[str], tenant: str = "default") -> None:
        given = folder(root)
        self.root = top_of(given) or given  # A patch's paths start there.
        self.file = file_of(self.root, tenant)
        self._store = MemoryStore(self.file)

    def record(self, patch: PatchRecord) -> int:
        """Returns its number. It takes the place of any with the same key."""
        subject = history.subject_of(self.root, patch.commit)
        return self._store.put(patch, subject, paths_of(patch.diff))

    def comment(self, id: int, comment: Comment) -> None:
        self._store.comment(id, comment)

    def forget(self, id: int) -> None:
        self._store.delete(id)

    def cases(self, limit: int = REACH, *, at: str = "HEAD") -> list[PatchCase]:
        """The latest first."""
        return self._judged(self._store.latest(limit), self._head(at))

    def case(self, id: int, *, at: str = "HEAD") -> PatchCase:
        return self._judged([self._store.get(id)], self._head(at))[0]

    def recall(
        self,
        task: str,
        paths: Collection[str] = (),
        *,
        budget: int = 1000,
        at: str = "HEAD",
    ) -> Recall:
        """What a planner should know, in at most `budget` tokens. `paths` are files at hand."""
        head = self._head(at)
        cases = self._judged(self._store.latest(REACH), head)
        alike = similar(cases, task, paths, _SIMILAR)
        habits = conventions(self.root, paths, at=head) if head else []
        return brief(alike, patterns(cases, paths), habits, budget)

    def _head(self, at: str) -> str | None:
        """None before the first commit."""
        return commit_of(self.root) if at == "HEAD" else require_commit(self.root, at)

    def _judged(self, rows: Sequence[PatchRow], head: str | None) -> list[PatchCase]:
        accepted = [row for row in rows if row.patch.verdict == "accepted"]
        fates = self._fates(accepted, head) if head else {}
        local = branches(self.root) if accepted else []
        cases = []
        for row in rows:
            patch = row.patch
            fate = fates.get(row.id) or Fate(
                "pending" if patch.verdict == "accepted" else patch.verdict
            )
            gone = fate.outcome == "pending" and patch.branch and patch.branch not in local
            time = datetime.fromtimestamp(row.time, UTC)
            outcome = "dropped" if gone else fate.outcome
            cases.append(
                PatchCase(row.id, time, patch, row.paths, outcome, fate.because, fate.instead)
            )
        return cases

    def _fates(self, rows: Sequence[PatchRow], head: str) -> dict[int, Fate]:
        """Git is asked again only about those whose files have been edited since."""
        touched = cache(lambda old: history.touched(self.root, old, head))
        fates = {}
        for row in rows:
            edited = set() if row.head == head else touched(row.head) if row.head else None
            if row.fate and edited is not None and edited.isdisjoint(row.fate.paths):
                fates[row.id] = row.fate
            else:
                fates[row.id] = fate_of(self.root, row, head)
        if news := {row.id: fates[row.id] for row in rows if row.head != head}:
            with suppress(UnusableFile):  # One that cannot be written to can still be read.
                self._store.settle(head, news)
        return fates
