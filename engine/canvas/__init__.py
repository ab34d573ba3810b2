"""How work travels: compiling positions to canvases, and sending those through Celery."""
