"""A user's graph with its options. To the engine it is a skill that keeps checkpoints."""

import inspect
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import is_dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, get_type_hints

from pydantic import BaseModel

from stretto.compose.catalog import SkillInfo
from stretto.compose.hints import choices
from stretto.skills.errors import BadInput, InvalidSkill
from stretto.skills.graphs import inspection
from stretto.skills.options import SkillKeywords
from stretto.skills.skill import Skill

RECURSION_LIMIT = 500
_STATE = {"additionalProperties": True, "type": "object"}
#: The only argument of a step that has `update`.
UPDATE = "__update__"
#: Keys of `config["configurable"]` that say where the checkpoints are, and so are not a step's.
_RESERVED = ("thread_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map")


class GraphArguments(NamedTuple):
    """A step's arguments, by where the graph finds them."""

    state: Any
    context: Any
    configurable: dict[str, Any]


NO_ARGUMENTS = GraphArguments({}, None, {})


def _sync(**state: Any) -> Any:
    raise NotImplementedError("Only its signature is used.")


async def _async(**state: Any) -> Any:
    raise NotImplementedError("Only its signature is used.")


class Graph(Skill):
    kind = "graph"

    def __init__(
        self,
        source: Any,
        written: SkillKeywords,
        place: str,
        recursion_limit: int | None = None,
        types: Sequence[type] = (),
        asynchronous: bool = False,
        inputs: Sequence[str] | None = None,
        module: str = "",
    ) -> None:
        self._place, self.name = place, written["name"]
        self._source, self._module = source, module
        self._given_limit, self._given_inputs = recursion_limit, inputs
        self.description = inspect.cleandoc(source.__doc__ or "") if _is_factory(source) else ""
        #: Classes that checkpoints may hold, besides those that the state's annotations name.
        self.types = types
        if inputs is None:
            asynchronous = asynchronous or any(map(inspection.is_async, self.family()))
        super().__init__(_async if asynchronous else _sync, written)
        if self.options.cache:
            graphs = self.family() if inputs is None else ()
            self.source = inspection.source_digest(graphs, place.rpartition(":")[0])

    @property
    def place(self) -> str:
        return self._place

    @property
    def module(self) -> str:
        return self._module

    @property
    def recursion_limit(self) -> int:
        own = (self.compiled.config or {}).get("recursion_limit")
        return self._given_limit or own or RECURSION_LIMIT

    def family(self) -> Iterator[Any]:
        """It and its subgraphs."""
        yield self.compiled
        yield from (inner for _, inner in self.compiled.get_subgraphs(recurse=True))

    @cached_property
    def inputs(self) -> list[str]:
        if function := inspection.entrypoint_of(self.compiled):
            return list(inspect.signature(function).parameters)[:1]
        builder = self.compiled.builder
        return [name for name in builder.schemas[builder.input_schema] if name in builder.channels]

    @cached_property
    def _context_keys(self) -> list[str]:
        schema = self.compiled.context_schema
        return (
            list(getattr(schema, "model_fields", None) or get_type_hints(schema)) if schema else []
        )

    @cached_property
    def _config_keys(self) -> list[str]:
        found = {key for one in self.family() for key in inspection.configurable_keys(one)}
        return sorted(filter(_is_configurable, found))

    @cached_property
    def _arguments(self) -> Sequence[str]:
        """Known without LangGraph, if they were declared."""
        if self._given_inputs is not None:
            return self._given_inputs
        return [*self.inputs, *self._context_keys, *self._config_keys]

    def sort(self, arguments: Mapping[str, Any]) -> GraphArguments:
        """Put each argument where nodes look for it. Raises `BadInput` rather than drop one."""
        for name in arguments:
            if fault := self._fault(name):
                raise BadInput(f"The graph '{self.name}' cannot take '{name}'. {fault}")
        state = {name: arguments[name] for name in self.inputs if name in arguments}
        if inspection.entrypoint_of(self.compiled):
            if (value := state.get(self.inputs[0])) is None:
                raise BadInput(f"The graph '{self.name}' needs '{self.inputs[0]}', and not null.")
            state = value
        return GraphArguments(
            state,
            self._context({one: arguments[one] for one in self._context_keys if one in arguments}),
            {name: value for name, value in arguments.items() if _is_configurable(name)},
        )

    def _fault(self, name: str) -> str | None:
        if name not in self._arguments:  # It has changed since the workflow was checked.
            return choices(name, self._arguments, "It takes")
        if name in (*self.inputs, *self._context_keys, *self._config_keys):
            return None
        if not _is_configurable(name):
            return "Stretto sets that. To name a conversation, give the step a `thread`."
        if name in self.compiled.channels:
            return "Its state has that key, but its `input_schema` does not. Add it there."
        return None

    def _context(self, given: dict[str, Any]) -> Any:
        schema: type[Any] | None = self.compiled.context_schema
        if schema is None:
            return None
        try:
            if issubclass(schema, BaseModel):
                return schema.model_validate(given, by_name=True)
            return schema(**given) if is_dataclass(schema) else given
        except (TypeError, ValueError) as error:
            raise BadInput(f"The graph's `context_schema` refuses the arguments: {error}") from None

    def implied(self, given: Collection[str]) -> set[str]:
        """Every key of a graph's state is optional, so a step that has `with` takes no others."""
        return set() if given else {*self._arguments}

    @property
    def _node_names(self) -> list[str]:
        """Empty if its inputs were declared, which spares a worker the import of LangGraph."""
        family = self.family() if self._given_inputs is None else ()
        return sorted({name for one in family for name in one.nodes if not name.startswith("__")})

    @property
    def _state_keys(self) -> dict[str, list[str]]:
        """Empty if its inputs were declared, as `_node_names` is."""
        if self._given_inputs is not None:
            return {}
        family = {"": self.compiled, **dict(self.compiled.get_subgraphs(recurse=True))}
        return {
            path: sorted(key for key in keys if not key.startswith("__"))
            for path, one in family.items()
            # A graph that is served elsewhere does not tell.
            if (keys := getattr(one, "stream_channels_list", None))
        }

    @cached_property
    def info(self) -> SkillInfo:
        properties: dict[str, Any] = {name: {} for name in self._arguments}
        parameters = {"type": "object", "properties": properties, "additionalProperties": False}
        is_keyed = self._given_inputs is not None or not inspection.entrypoint_of(self.compiled)
        return replace(
            super().info,
            nodes=self._node_names,
            state_keys=self._state_keys,
            description=self.description,
            parameters=parameters,
            returns=_STATE if is_keyed else {},
        )

    @cached_property
    def compiled(self) -> Any:
        """LangGraph's `Pregel`, without a checkpointer."""
        from langgraph.graph.state import CompiledStateGraph, StateGraph

        graph = self._source() if _is_factory(self._source) else self._source
        if not (
            isinstance(graph, StateGraph | CompiledStateGraph) or inspection.entrypoint_of(graph)
        ):
            kind = type(graph).__name__
            raise InvalidSkill(
                f"{self}: give a StateGraph or an @entrypoint, or what makes one, not {kind}."
            )
        if "__root__" in graph.channels:
            raise InvalidSkill(f"{self}: its state must have keys, as a TypedDict or a model has.")
        try:
            return graph.compile() if isinstance(graph, StateGraph) else graph
        except ValueError as error:
            raise InvalidSkill(f"{self}: {error}") from None


def _is_factory(source: Any) -> bool:
    return inspect.isroutine(source)


def _is_configurable(name: str) -> bool:
    return name not in _RESERVED and not name.startswith("__")
