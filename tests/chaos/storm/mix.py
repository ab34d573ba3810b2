"""How much of each workload a storm has."""

import random
from functools import partial

from tests.chaos.storm.workloads import (
    budgets,
    generated,
    graphs,
    models,
    questions,
    races,
    retries,
    signals,
)
from tests.support import differential


def mix(folder, runs):
    """Kinds of work with their workloads, each as often as its share."""
    on_celery = differential.on_celery(folder / "celery", range(min(max(runs // 8, 30), 600)))
    shares = [
        (6, "files", generated.file),
        (5, "functions", generated.function),
        (5, "canvases", partial(generated.canvas, on_celery=on_celery)),
        (4, "signals", signals.send_signals),
        (2, "questions", questions.answer_twice),
        (1, "questions", questions.answer_at_the_deadline),
        (1, "questions", questions.reach_a_quorum),
        (2, "retried steps", retries.retry_a_step),
        (2, "once steps", retries.start_once),
        (2, "retried runs", retries.retry_a_run),
        (1, "restored runs", retries.retry_from_history),
        (1, "restored runs", retries.fork_from_history),
        (4, "races", races.race),
        (2, "graphs", graphs.interrupt_a_graph),
        (1, "graphs", graphs.share_a_thread),
        (2, "budgets", budgets.exhaust_a_budget),
        (2, "metered requests", models.chat),
        (1, "metered requests", models.share_a_quota),
    ]
    turns = [(kind, workload) for share, kind, workload in shares for _ in range(share)]
    return random.Random(0).sample(turns, len(turns))
