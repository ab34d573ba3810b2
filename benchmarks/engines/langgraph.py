"""LangGraph with its PostgreSQL checkpointer. Like DBOS, it runs its steps in the client."""

import operator
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any, TypedDict
from uuid import uuid4

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.engines import THREADS, Engine
from benchmarks.engines.clients import Clients, hosts
from benchmarks.harness.rig import Rig
from benchmarks.workloads import Workload

# Each step is stored before the next starts, as in Stretto and DBOS. The other modes can lose
# finished steps in a crash. `servers.py` has PostgreSQL's settings.
DURABILITY = "sync"
CONNECTIONS = 20
CONNECTION_SETTINGS = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}


class Count(TypedDict):
    n: int
    last: int
    wait: float


class Fan(TypedDict):
    items: list[int]
    numbers: Annotated[list[int], operator.add]
    total: int


def increment(state: Count) -> dict[str, int]:
    if state["wait"]:
        time.sleep(state["wait"])
    return {"n": state["n"] + 1}


def sequence() -> StateGraph[Count]:
    """One node in a loop. With a node for each step, every checkpoint would list them all."""
    graph = StateGraph(Count).add_node(increment).add_edge(START, "increment")
    return graph.add_conditional_edges(
        "increment", lambda state: "increment" if state["n"] < state["last"] else END
    )


def fan_out() -> StateGraph[Fan]:
    return (
        StateGraph(Fan)
        .add_node("increment", lambda n: {"numbers": [n + 1]})
        .add_node("sum", lambda state: {"total": sum(state["numbers"])})
        .add_conditional_edges(START, lambda state: [Send("increment", n) for n in state["items"]])
        .add_edge("increment", "sum")
    )


def deploy(rig: Rig, engine: Engine, workload: Workload) -> Clients:
    return Clients(rig, engine, rig.postgres.url, hosts(workload))


class Driver:
    def __init__(self, url: str, variant: str) -> None:
        self._pool: Any = ConnectionPool(
            url, min_size=CONNECTIONS, kwargs=CONNECTION_SETTINGS, open=True
        )
        PostgresSaver(self._pool).setup()
        self._sequence = sequence().compile(PostgresSaver(self._pool))
        self._fan_out = fan_out().compile(PostgresSaver(self._pool))
        self._threads = ThreadPoolExecutor(THREADS)

    def sequences(self, starts: Sequence[int], length: int, wait: float) -> list[int]:
        def run(start: int) -> int:
            state = {"n": start, "last": start + length, "wait": wait}
            graph = self._sequence
            if wait:  # A saver locks out other threads, whatever its pool, so each run gets one.
                graph = graph.copy({"checkpointer": PostgresSaver(self._pool)})
            return int(_invoke(graph, state)["n"])

        # Runs that never wait would only contend for the GIL, so each client takes them in turn.
        return list(self._threads.map(run, starts) if wait else map(run, starts))

    def fan_out(self, items: list[int]) -> int:
        return int(_invoke(self._fan_out, {"items": items})["total"])


def _invoke(graph: Any, state: dict[str, Any]) -> Any:
    return graph.invoke(state, {"configurable": {"thread_id": uuid4().hex}}, durability=DURABILITY)
