"""Settings: from arguments, then `STRETTO_*` variables, then `stretto.toml`."""

from stretto.engine.settings.model import Settings
from stretto.engine.settings.tables import LabelQuota, Pool, Quota, Range, Tenant, Webhook
from stretto.engine.settings.urls import redacted

__all__ = ["LabelQuota", "Pool", "Quota", "Range", "Settings", "Tenant", "Webhook", "redacted"]
