"""The labelled texts that a catalog and its feedback amount to."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from stretto.compose.catalog import SkillInfo
from stretto.skills.routing.ngrams import words

#: Only so much of a text is read: a request says early on what it wants.
MAX_CHARACTERS = 1000
#: Fitting takes time in the cube of this. Descriptions are kept even beyond it.
MAX_TEXTS = 4000

_GROUP = "equivalent:"
_JOINTS = re.compile(r"[\s_.:-]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def routable(catalog: Iterable[SkillInfo]) -> list[SkillInfo]:
    """What is ranked when no `among` says otherwise: built-ins only if there is nothing else."""
    found = [skill for skill in catalog if skill.routable]
    return [skill for skill in found if skill.takes_requests] or found


class Profile(NamedTuple):
    """All that routing reads of a skill. Equal profiles mean the same catalog version."""

    name: str
    description: str
    tags: tuple[str, ...]
    #: Feedback comes first.
    examples: tuple[str, ...]

    @classmethod
    def of(cls, skill: SkillInfo, taught: Iterable[str] = ()) -> "Profile":
        return cls(skill.name, skill.description, tuple(skill.tags), (*taught, *skill.examples))


class Sample(NamedTuple):
    text: str
    #: A place in `RoutingCorpus.groups`.
    label: int
    #: Examples read like requests, so they can stand in for them. Descriptions do not.
    is_example: bool
    #: Other ways to put it. Its embedding is the mean over them and the text.
    wordings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class RoutingCorpus:
    #: The skills behind each label: one, or several that are equivalent.
    groups: Sequence[Sequence[str]]
    samples: Sequence[Sample]

    @classmethod
    def of(cls, profiles: Sequence[Profile]) -> "RoutingCorpus":
        groups = list(_grouped(profiles).values())
        samples = [
            _description(profile, label) for label, group in enumerate(groups) for profile in group
        ]
        # Round-robin, so that past the limit, the skills with the most examples lose some.
        turns = zip_longest(*(_examples(group, label) for label, group in enumerate(groups)))
        examples = [sample for turn in turns for sample in turn if sample]
        samples += examples[: max(0, MAX_TEXTS - len(samples))]
        return cls([[profile.name for profile in group] for group in groups], samples)

    @property
    def texts(self) -> list[str]:
        return [sample.text for sample in self.samples]

    @property
    def labels(self) -> list[int]:
        return [sample.label for sample in self.samples]

    @property
    def examples(self) -> list[int]:
        """Their places in `samples`."""
        return [place for place, sample in enumerate(self.samples) if sample.is_example]

    def narrowed(self, labels: Sequence[int], places: Sequence[int]) -> "RoutingCorpus":
        """Only these labels, numbered anew in this order, and these of their samples."""
        samples = (self.samples[place] for place in places)
        return RoutingCorpus(
            [self.groups[label] for label in labels],
            [sample._replace(label=labels.index(sample.label)) for sample in samples],
        )


def _grouped(profiles: Sequence[Profile]) -> Mapping[tuple[str, str], list[Profile]]:
    groups: dict[tuple[str, str], list[Profile]] = {}
    for profile in profiles:
        tag = next((tag for tag in profile.tags if tag.startswith(_GROUP)), None)
        groups.setdefault(("tag", tag) if tag else ("skill", profile.name), []).append(profile)
    return groups


def _description(profile: Profile, label: int) -> Sample:
    name = _JOINTS.sub(" ", profile.name).strip()
    tags = ", ".join(tag for tag in profile.tags if not tag.startswith(_GROUP))
    title = f"{name} ({tags})" if tags else name
    description = profile.description.strip()[:MAX_CHARACTERS] or name
    text = title if description == name else f"{title}: {description}"
    return Sample(text, label, False, (description, f"Can you help me with this? {text}"))


def _examples(group: Sequence[Profile], label: int) -> list[Sample]:
    # A duplicate would vouch for its twin when that is held out.
    distinct = {text[:MAX_CHARACTERS]: None for profile in group for text in profile.examples}
    return [Sample(text, label, True) for text in distinct if words(text)]
