"""HumanEval's tasks: a function to write from its docstring."""

import ast
from contextlib import suppress

from pydantic import BaseModel, ConfigDict, Field

from stretto import parse_python
from stretto.skills.code.trials.tasks import PYTHON, Task, TaskChange

SOLUTION = "solution.py"
_CHECK = "hidden_check.py"
#: One namespace, as in the benchmark, since tests use the prompt's other functions. The last line
#: shows that the checks ended, which an exit code does not.
_SCRIPT = """\
names = {{"__name__": "solution"}}
with open({file!r}, "rb") as file:
    exec(compile(file.read(), {file!r}, "exec"), names)
exec({test!r}, names)
names["check"](names[{entry_point!r}])
print("\\ncheck ... ok")
"""


class HumanEval(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    task_id: str = Field(min_length=1)
    prompt: str
    entry_point: str = Field(pattern=r"^\w+$")
    test: str
    canonical_solution: str | None = None

    def read(self) -> Task:
        script = _SCRIPT.format(file=SOLUTION, test=self.test, entry_point=self.entry_point)
        solved = self.canonical_solution and (self.prompt + self.canonical_solution).encode()
        return Task(
            self.task_id,
            f"Implement the function `{self.entry_point}` in {SOLUTION} as its docstring says.",
            "humaneval",
            start=TaskChange(files={SOLUTION: self._stub().encode()}),
            hidden=TaskChange(files={_CHECK: script.encode()}),
            command=[PYTHON, _CHECK],
            must_pass=["check"],
            timeout=60,
            solution=TaskChange(files={SOLUTION: solved} if solved else {}),
            inputs={"kind": "feature"},
        )

    def _stub(self) -> str:
        indent = 4
        with suppress(SyntaxError, ValueError):
            match parse_python(self.prompt).body:
                case [*_, ast.FunctionDef(body=[first, *_])]:
                    indent = first.col_offset
        return f"{self.prompt.strip()}\n{' ' * indent}raise NotImplementedError\n"
