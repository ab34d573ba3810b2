"""For plain Celery: `celery -A stretto.workers.app worker`, with STRETTO_URL and STRETTO_SKILLS."""

from stretto.engine.settings import Settings
from stretto.workers.node import Node

__all__ = ["app"]

app = Node(Settings.load()).app
