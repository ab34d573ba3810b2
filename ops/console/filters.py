"""The filters of the list of runs, as a page's address has them."""

from dataclasses import asdict, dataclass, field
from typing import Annotated, Any, Literal

from fastapi import Depends

from stretto.engine.client.selection import Selection, label_texts, read_labels
from stretto.engine.client.views import Status
from stretto.ops.api.routes.dependencies import Labels, Name


@dataclass(frozen=True, slots=True)
class ListFilters:
    """One that is empty admits any run."""

    status: str = ""
    workflow: str = ""
    tenant: str = ""
    label: list[str] = field(default_factory=list)
    key: str = ""
    key_contains: str = ""
    since: str = ""
    until: str = ""
    attention: bool = False

    def selection(self) -> Selection:
        """Raises `InvalidInput`."""
        given = {name: value for name, value in self.query().items() if name != "label"}
        return Selection.of(given | {"labels": read_labels(self.label)})

    def query(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}


def typed_labels(texts: list[str] | None) -> list[str]:
    """Of two values for one name, the later counts: it has just been typed."""
    labels: dict[str, str] = {}
    for text in filter(str.strip, texts or ()):
        labels |= {name.strip(): value.strip() for name, value in read_labels([text]).items()}
    return label_texts(labels)


async def _filters(
    status: Status | Literal[""] = "",
    workflow: Name = "",
    tenant: Name = "",
    label: Labels = None,
    key: Name = "",
    key_contains: Name = "",
    since: str = "",
    until: str = "",
    attention: bool = False,
) -> ListFilters:
    workflow, tenant, key, part = (
        (one or "").strip() for one in (workflow, tenant, key, key_contains)
    )
    labels = typed_labels(label)
    return ListFilters(status, workflow, tenant, labels, key, part, since, until, attention)


TheFilters = Annotated[ListFilters, Depends(_filters)]
