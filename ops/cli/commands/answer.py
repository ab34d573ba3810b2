"""`stretto questions` and `stretto answer`."""

from typing import Annotated

from typer import Argument, Option

from stretto.ops.cli import options, output
from stretto.ops.cli.run_address import RunAddress
from stretto.ops.phrases import moment


@options.including(RunAddress)
def questions(address: RunAddress, as_json: options.Json = False) -> None:
    """List a run's open questions."""
    from stretto.ops.cli.prompter import with_hint

    with address.find() as run:
        found = run.questions()
    output.write_list(
        found,
        as_json,
        ("QUESTION", "ASKED", "TEXT"),
        lambda one: (one.id, moment(one.asked_at), with_hint(one)),
        "The run has no open question.",
    )


@options.including(RunAddress)
def answer(
    address: RunAddress,
    value: Annotated[
        str, Argument(metavar="VALUE", help="Read as the question's type, else as JSON or text.")
    ],
    question: Annotated[
        str | None,
        Option(
            "--question", "-q", metavar="NAME", help="Needed if several are open, or none is yet."
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option("--by", metavar="NAME", help="Who answers. Over HTTP, the API key says that."),
    ] = None,
    role: Annotated[
        list[str] | None, Option("--role", metavar="NAME", help="One of theirs. It may repeat.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Answer a run's question."""
    from stretto.engine.client.handle import person

    with address.find() as run:
        counted = run.answer_typed(person(by, role or ()), value, question)
    if as_json:
        output.write_json({"id": run.id, "counted": counted})
    elif counted:
        output.write(f"Run {run.id} has the answer.")
    else:
        output.write(
            "That question has had its answer, or has closed, or has this one from you already. "
            "This one does not count."
        )
