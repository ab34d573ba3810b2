"""Gets diagnostics from any language server, whether it waits to be asked or publishes them."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from stretto.skills.code.analysis.diagnostics.advice import advice
from stretto.skills.code.analysis.diagnostics.connection import LspConnection, Message, connected
from stretto.skills.code.analysis.diagnostics.records import Diagnostic, DiagnosticReport, Severity
from stretto.skills.code.analysis.diagnostics.sources import SourceFile

_CAPABILITIES = {
    "textDocument": {"diagnostic": {}, "publishDiagnostics": {}, "synchronization": {}},
    "window": {"workDoneProgress": True},
    "workspace": {"configuration": True},
}
_LANGUAGE_IDS = {"tsx": "typescriptreact", "shell": "shellscript"}
_SEVERITIES: dict[int, Severity] = {1: "error", 2: "warning", 3: "note", 4: "note"}
#: LSP's diagnostic tags, which serve as the code of a hint that has none.
_TAGS = {1: "unnecessary", 2: "deprecated"}
#: Content modified, and cancelled by the server. Both mean that it should be asked again.
_BUSY = (-32801, -32802)
_AGREED = ("client/registerCapability", "window/workDoneProgress/create")
#: No message says that a server has published all, so this many seconds of silence do.
QUIET = 1.5
#: The same while some file has had no report. Some servers make none for a clean file.
SILENT = 15.0


def ask_server(
    name: str, command: Sequence[str], root: Path, sources: Sequence[SourceFile], timeout: float
) -> DiagnosticReport:
    with connected(name, command, root, timeout) as connection:
        try:
            reports = _Session(connection, root).reports(sources)
            found = [
                _diagnostic(path, item, name) for path, items in reports.items() for item in items
            ]
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise connection.failure(f"sent a malformed message ({error!r})") from None
    notes = [f"{name} said nothing of {each.path}." for each in sources if each.path not in reports]
    return DiagnosticReport(tuple(sorted(set(found))), tuple(reports), (name,), tuple(notes))


class _Session:
    def __init__(self, connection: LspConnection, root: Path) -> None:
        self._connection = connection
        self._root = root
        self._ids = count(1)
        self._published: dict[str, list[Message]] = {}
        self._working: set[str | int] = set()

    def reports(self, sources: Sequence[SourceFile]) -> dict[str, list[Message]]:
        root, send = self._root, self._connection.send
        offer = {
            "processId": None,  # In a sandbox it could not see this process, and would quit.
            "rootUri": root.as_uri(),
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}],
            "capabilities": _CAPABILITIES,
        }
        offered = self._request("initialize", offer)["capabilities"]
        send(method="initialized", params={})
        uris = {each.path: (root / each.path).as_uri() for each in sources}
        for path, language, text in sources:
            kind = _LANGUAGE_IDS.get(language or "", language)
            opened = {"uri": uris[path], "languageId": kind, "version": 1, "text": text.decode()}
            send(method="textDocument/didOpen", params={"textDocument": opened})
        pulls = offered.get("diagnosticProvider") not in (None, False)
        reports = self._pull(uris) if pulls else self._listen(uris)
        send(id=next(self._ids), method="shutdown")
        send(method="exit")
        return reports

    def _pull(self, uris: dict[str, str]) -> dict[str, list[Message]]:
        return {
            path: self._request("textDocument/diagnostic", {"textDocument": {"uri": uri}})["items"]
            for path, uri in uris.items()
        }

    def _listen(self, uris: dict[str, str]) -> dict[str, list[Message]]:
        # Servers differ in which characters of a URI they escape.
        keys, published = {path: unquote(uri) for path, uri in uris.items()}, self._published
        while True:
            patience = QUIET if published.keys() >= set(keys.values()) else SILENT
            if not self._attend(None if self._working else patience):
                return {path: published[key] for path, key in keys.items() if key in published}

    def _request(self, method: str, params: object) -> Any:
        while True:
            self._connection.send(id=(id := next(self._ids)), method=method, params=params)
            reply: Message = {}
            while "method" in reply or reply.get("id") != id:
                reply = self._attend() or {}
            if not (error := reply.get("error")):
                return reply["result"]
            if error["code"] not in _BUSY:
                raise self._connection.failure(f"refused {method}: {error['message']}")
            self._attend(0.1)

    def _attend(self, patience: float | None = None) -> Message | None:
        """Takes the next message, and does what it asks."""
        message = self._connection.receive(patience)
        match message:
            case {"method": "textDocument/publishDiagnostics", "params": params}:
                self._published[unquote(params["uri"])] = params["diagnostics"]
            case {"method": "$/progress", "params": {"token": token, "value": {"kind": "begin"}}}:
                self._working.add(token)
            case {"method": "$/progress", "params": {"token": token, "value": {"kind": "end"}}}:
                self._working.discard(token)
            case {"method": "workspace/configuration", "id": id, "params": params}:
                self._connection.send(id=id, result=[None] * len(params["items"]))
            case {"method": method, "id": id} if method in _AGREED:
                self._connection.send(id=id, result=None)
            case {"method": method, "id": id}:
                self._connection.send(id=id, error={"code": -32601, "message": f"No {method}"})
        return message


def _diagnostic(path: str, item: Message, server: str) -> Diagnostic:
    source, code = str(item.get("source") or server), str(item.get("code") or "")
    start, end = (
        (int(at["line"]) + 1, int(at["character"]) + 1)
        for at in (item["range"]["start"], item["range"]["end"])
    )
    severity = _SEVERITIES.get(item.get("severity", 1), "error")
    message = item["message"].strip()
    tagged = next((_TAGS[tag] for tag in item.get("tags") or () if tag in _TAGS), "")
    meaning = advice(source, code or tagged)
    return Diagnostic(path, *start, *end, severity, source, code, message, *meaning)
