"""What routers keep in a tenant's store.

The store is shared by all workers, costs a round trip for each access and has no atomic update.

| Key | Value |
|---|---|
| `route:feedback:<time>:<digest of the text>` | `{text, skill}`. Written once, and never changed. |
| `route:revision` | A random token, replaced after each change of feedback. |
| `route:pick:<slot>` | `{question, skill, confidence, reason}`: a language model's pick. |
| `route:reward:<skill>` | `[wins, losses]`, for the bandit. |
"""

import hashlib
import json
from collections.abc import MutableMapping
from typing import Any, TypeAlias

Store: TypeAlias = MutableMapping[str, Any]

FEEDBACK = "route:feedback:"
REVISION = "route:revision"
PICK = "route:pick:"
REWARD = "route:reward:"


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]
