"""An app whose broker would hand an unacknowledged message to another worker after 2 s."""

from stretto.workers.app import app

app.conf.broker_transport_options |= {"visibility_timeout": 2, "unacked_restore_interval": 1}
