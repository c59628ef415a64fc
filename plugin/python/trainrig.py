# SPDX-License-Identifier: Apache-2.0
"""Lets a loop with no optimizer drive the schedule of --train-profile."""

import _trainrig_steps

__all__ = ["step"]


def step() -> None:
    """Ends a step. From the first call on, optimizer updates no longer count as steps.

    Call it from the main thread, outside torch.compile. In an unprofiled job it does nothing.
    """
    _trainrig_steps.end_step_by_hand()
