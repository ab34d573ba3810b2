"""The manual hangs together, and names what the product has."""

import re
import shlex

import pytest
import typer.main

import stretto
from stretto.ops.cli.app import app
from tests.docs.pages import PAGES, blocks, prose, text
from tests.support.cluster import ROOT


def links(page):
    """The file and the anchor of each link within the repository."""
    here = ROOT / page
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page))
    return [((here.parent / to).resolve() if to else here, anchor) for to, anchor in found]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    assert not [
        f"{file}#{anchor}"
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_every_page_is_in_an_index():
    indexes = ("README.md", "docs/README.md", "docs/code/README.md")
    listed = {file for index in indexes for file, _ in links(index)}
    assert not [page for page in PAGES[1:] if ROOT / page not in listed]


def command_lines(page):
    """What follows `stretto` in shell blocks and in inline code, as lists of words."""
    typed = [line for block in blocks(page, "sh") for line in block.splitlines()]
    typed += re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    typed += re.findall(r"`(stretto [^`]+)`", prose(page))
    for line in typed:
        if found := re.search(r"(?:^|[|&(] ?|=\S+ )stretto (.*)", line.replace("\n", " ")):
            yield shlex.split(found[1].removesuffix("\\"), comments=True)


def unknown_word(command, words):
    for word in words:
        if word in ("|", "&&", ">", "2>", "COMMAND", "…"):
            break
        if word.startswith("-"):
            flags = {flag for one in command.params for flag in (*one.opts, *one.secondary_opts)}
            if word.partition("=")[0] not in {*flags, "--help"}:
                return word
        elif hasattr(command, "commands") and not (command := command.get_command(None, word)):
            return word
    return None


def test_command_lines_use_real_commands_and_flags():
    root = typer.main.get_command(app)
    assert unknown_word(root, ["pools", "shrink"]) == "shrink"
    assert unknown_word(root, ["run", "flow.yaml", "--dry"]) == "--dry"
    shown = [(page, words) for page in PAGES for words in command_lines(page)]
    assert len(shown) > 50
    assert not [(page, word) for page, words in shown if (word := unknown_word(root, words))]


def test_python_names_are_public_ones():
    shown = {name for page in PAGES for name in re.findall(r"\bstretto\.(\w+)\(", text(page))}
    assert shown and shown <= set(stretto.__all__)
