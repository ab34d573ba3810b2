"""Shows the coding agent's progress and its questions on the terminal."""

from collections.abc import Iterable, Iterator, Mapping
from textwrap import indent
from typing import Any

from stretto import Event
from stretto.commands import say


def show_progress(event: Event) -> None:
    """The agent's whole loop is one step, so the usual display would show nothing of it."""
    if event.type == "progress" and "node" not in event.data:
        say(f"    {event.data['message']}")


def format_details(details: Mapping[str, Any]) -> str:
    """A question's diff and evidence, which would be unreadable as JSON."""
    return "\n".join(_lines(details))


def _lines(details: Mapping[str, Any]) -> Iterator[str]:
    if message := details.get("message"):
        yield f"\n{indent(message, '    ')}"
    yield f"\n{details['diff']}"
    if "confidence" in details:
        decision = details["decision"].replace("_", " ")
        yield f"Decision: {decision}, with confidence {details['confidence']:.0%}"
    if scores := details.get("scores"):
        yield f"Scores: {', '.join(f'{name} {value:g}' for name, value in scores.items())}"
    yield from _section("Reasons", details["reasons"])
    for kind, lines in details["evidence"].items():
        yield from _section(f"Evidence from {kind}", lines)
    yield from _section("Alternatives", map(": ".join, details["alternatives"].items()))
    yield from _section("Open doubts", details["doubts"])
    yield ""


def _section(title: str, lines: Iterable[str]) -> list[str]:
    listed = [indent(line, "  ") for line in lines if line]
    return [f"{title}:", *listed] if listed else []
