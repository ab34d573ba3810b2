"""What a storm did, and what went wrong."""

import threading
from collections import Counter, defaultdict
from contextlib import contextmanager

VERDICTS = LOST, HUNG, WRONG, OVER_BUDGET = "lost", "hung", "wrong", "over budget"
_COLUMNS = ("runs", "steps", "repairs", "restarts", *VERDICTS)


class Scorecard:
    def __init__(self):
        self.receipts = []
        self.faults = Counter()
        self.findings = 0
        #: What went wrong that was no one run's, such as a leak or a worker's crash.
        self.complaints = []
        self._rows = defaultdict(Counter)
        self._lock = threading.Lock()

    @property
    def kinds(self):
        return set(self._rows)

    @property
    def passed(self):
        return not (self.findings or self.complaints)

    def total(self, column):
        return sum(row[column] for row in self._rows.values())

    def add(self, receipt):
        info = receipt.info
        with self._lock:
            self.receipts.append(receipt)
            self._rows[receipt.kind].update(
                runs=1, steps=info.usage.steps, repairs=info.repairs, restarts=receipt.restarts
            )

    def find(self, kind, verdict, evidence):
        with self._lock:
            self.findings += 1
            self._rows[kind][verdict] += 1
            print(f"{verdict.upper()}, among {kind}: {evidence}")

    @contextmanager
    def complaining(self):
        """Note an assertion that fails, and go on."""
        try:
            yield
        except AssertionError as error:
            self.complaints.append(str(error))
            print(f"COMPLAINT: {error}")

    def __str__(self):
        rows = {**dict(sorted(self._rows.items())), "all": sum(self._rows.values(), Counter())}
        lines = [f"{'':18}" + "".join(f"{name:>12}" for name in _COLUMNS)]
        for kind, row in rows.items():
            lines.append(f"{kind:18}" + "".join(f"{row[name]:12,}" for name in _COLUMNS))
        lines += ["", *(f"{name:18}{times:12,}" for name, times in sorted(self.faults.items()))]
        ending = self.complaints or ["Nothing leaked, and no worker crashed."]
        return "\n".join([*lines, "", *ending])
