"""Reads the console's pages without a browser."""

import html
import re

import httpx

from tests.support.api import ADMIN_KEY


class Visitor(httpx.Client):
    def __init__(self, url, key=ADMIN_KEY):
        super().__init__(
            base_url=f"{url}/console/", headers={"Origin": url}, timeout=60, trust_env=False
        )
        if key:
            assert self.post("sign-in", data={"key": key}).status_code == 303

    def page(self, path, **query):
        response = self.get(path, params=query or None)
        assert response.status_code == 200, words(response.text)
        return response.text

    def run(self, run, step=""):
        return self.page(f"runs/{run.id}", step=step)

    def value(self, run, name, step=""):
        return self.get(f"runs/{run.id}/values/{name}", params={"step": step}).json()

    def answer(self, run, **fields):
        stamp = re.search(r'name="question" value="(\w+)"', self.run(run))[1]
        return self.post(f"runs/{run.id}/answer", data={"question": stamp, **fields})


def words(page):
    """What a reader sees."""
    main = page.partition("<main")[2].partition("</main>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", main)).split())


def cards(page):
    """By path, the status of each step in the graph."""
    found = re.findall(r'class="card \w+ is-(\w+)"[^>]* data-step="([^"]+)"', page)
    return {path: status for status, path in found}


def labels(page):
    """By its text, the state of each labelled edge in the graph."""
    found = re.findall(r'class="label is-(\w+)"[^>]*>\s*<title>([^<]*)', page)
    return {html.unescape(text): state for state, text in found}


def listed(page):
    return re.findall(r'id="run-(\w+)"', page)
