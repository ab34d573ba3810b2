"""A workflow function that prints its input, and then waits."""

from stretto import flow, skill, workflow


@skill
def say(name: str) -> None:
    print("Hello,", name)


@workflow
async def greet(name: str) -> None:
    await say.step(name)
    await flow.receive("go")
