"""`stretto demo`."""

from stretto.ops.cli import output


def demo() -> None:
    """See a workflow, a budget and a killed worker. It needs no server, key or model."""
    from stretto.ops.cli.interrupts import Interrupts
    from stretto.ops.cli.progress.display import display
    from stretto.ops.demo.tour import give_tour

    Interrupts()
    with display(as_result=True) as screen:
        give_tour(output.write, screen.follow)
