"""`ctx.llm`."""

from stretto.skills.context import BuiltinContext


class LLM:
    def __init__(self, context: BuiltinContext) -> None:
        self._context = context
