"""Durable, budgeted workflows of Python skills on Celery and Redis."""
