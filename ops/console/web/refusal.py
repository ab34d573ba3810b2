"""The error whose page names the fields of a form that are wrong."""

from collections.abc import Mapping

from stretto.compose.errors import InvalidInput, Problem


class FormRefused(InvalidInput):
    def __init__(self, faults: Mapping[str, Problem]) -> None:
        super().__init__(faults.values())
        #: By the names of the controls to mark.
        self.faults = faults
