# SPDX-License-Identifier: Apache-2.0
"""All of trainrig that runs inside a job's Python. Only step() is for users to call."""

from . import steps

__all__ = ["step"]


def step() -> None:
    """Ends a step of a loop that has no optimizer.

    From the first call on, optimizer updates no longer count as steps. Call it from the main
    thread, outside torch.compile. In an unprofiled job it does nothing.
    """
    steps.end_step_by_hand()
