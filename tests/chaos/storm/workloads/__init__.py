"""What a storm's users do. A workload submits runs, plays its part in them, and checks their ends.

Each module also has the workflows and skills of its workloads, so workers load them too.
"""

_OWN = ["budgets", "graphs", "models", "questions", "races", "retries", "schedules", "signals"]
SKILLS = [
    *(f"{__name__}.{name}" for name in _OWN),
    "tests.support.programs",
    "celery:tests.support.tasks",
]
