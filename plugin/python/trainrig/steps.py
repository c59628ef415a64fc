# SPDX-License-Identifier: Apache-2.0
"""Decides which calls of Optimizer.step() end a training step."""

from __future__ import annotations

import weakref
from collections.abc import Callable

# More calls than this with no autograd work between them are a loop that needs none.
MAX_CALLS_PER_UPDATE = 256
# The leading optimizer has retired once another has made this many updates without it.
MAX_UPDATES_WITHOUT_LEADER = 16


def _unarmed() -> None:
    pass


# What trainrig.step() calls. Arming the profiler replaces it.
end_step_by_hand: Callable[[], None] = _unarmed
# Set at this process's first update.
has_trained = False


class UpdateCounter:
    """Tells an update from the further calls that belong to it.

    One iteration may call step() many times: once per optimizer, per parameter or per group.
    As a rule no autograd node is built between those calls, so its sequence number stands still.
    A GAN does build nodes between its optimizers, so only one optimizer, the leader, counts.
    DeepSpeed builds them between its groups, but numbers its updates itself.
    """

    def __init__(self) -> None:
        self._sequence = 0
        self._repeats = 0
        self._ended = True  # a step has, since autograd last did any work
        self._leader: weakref.ref[object] | None = None
        self._others: dict[int, int] = {}
        self._update: object = None

    def ends_step(self, optimizer: object, sequence: int, update: object) -> bool:
        """Takes each outermost step() call as it returns, with autograd's sequence number.

        `update` is the trainer's own name for the update that the call belongs to, or None.
        """
        if update is not None and update == self._update:
            return False
        self._update = update
        leader = None if self._leader is None else self._leader()
        if sequence != self._sequence:
            self._sequence = sequence
            self._repeats = 0
            self._ended = False
        elif optimizer is leader and not self._ended:
            pass  # another optimizer went first in this iteration
        elif sequence and self._repeats < MAX_CALLS_PER_UPDATE:
            self._repeats += optimizer is leader
            return False
        if optimizer is not leader:
            updates = self._others[id(optimizer)] = self._others.get(id(optimizer), 0) + 1
            if leader is not None and updates < MAX_UPDATES_WITHOUT_LEADER:
                return False
            self._leader = weakref.ref(optimizer)
        self._others.clear()
        self._ended = True
        return True
