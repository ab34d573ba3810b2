"""Where a run executes: the Celery app, its pools and the keeper. Internal, but for `app`."""
