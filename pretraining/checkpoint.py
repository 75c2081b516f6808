"""Saving a training run, so that it can be resumed."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from fewpoint.core.errors import FewpointError
from fewpoint.io import atomic


class Checkpoint(NamedTuple):
    """A file that holds the state of networks and optimisers. Only the same `run` may resume from it."""

    path: Path
    parts: Sequence[torch.nn.Module | torch.optim.Optimizer]
    run: str

    def save(self, steps: int) -> None:
        with atomic(self.path) as temporary:
            torch.save((self.run, steps, [part.state_dict() for part in self.parts]), temporary)

    def restore(self) -> int:
        """Load the parts, if there is a file, and return the number of steps already taken."""
        if not self.path.exists():
            return 0
        run, steps, states = torch.load(self.path)
        if run != self.run:
            raise FewpointError(
                f"{self.path} belongs to a run of {run}, not {self.run}. Delete it to start again."
            )
        for part, state in zip(self.parts, states, strict=True):
            part.load_state_dict(state)
        return steps
