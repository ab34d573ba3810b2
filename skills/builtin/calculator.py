"""`calculator`.

It works in fractions where it can, so `0.1 + 0.2` is `0.3`. It has `+ - * / // % ** ^`, `pi e tau`,
`abs min max round floor ceil pow sqrt cbrt exp ln log log2 log10 hypot gcd lcm factorial comb
perm`, and trigonometry. Angles are in radians, `log` is natural unless given a base, and `round`
takes halves away from zero. Percentages, thousands separators and integers of over 1,000 digits are
refused.
"""

from typing import Annotated

from pydantic import Field

from stretto.skills.declare import skill
from stretto.skills.errors import BadInput


@skill(
    timeout="30s",
    side_effect="cpu",
    risk="low",
    tags=["math", "arithmetic"],
    examples=[
        "what is 17 * 23?",
        "calculate 15 percent of 240",
        "square root of 144 plus 2 to the power of 10",
        "how much is 1250 divided by 8",
        "(3.5 + 4) / 2 - 1",
        "add 199 and 349, then multiply by 12",
    ],
)
def calculator(
    expression: Annotated[
        str, Field(max_length=2000, description="Such as (2 + 3) * sqrt(16) / 2**3, with no words.")
    ],
) -> int | float:
    """Use when an arithmetic expression must be calculated exactly."""
    from stretto.skills.builtin.arithmetic import BadExpression, evaluate

    try:
        return evaluate(expression)
    except BadExpression as error:
        raise BadInput(f"Bad argument: expression: {error}") from None
