# SPDX-License-Identifier: Apache-2.0
"""Reads the variables that the plugin exports. Users may also set them by hand."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

DEFAULT_DIRECTORY = "trainrig-traces"
NEVER = sys.maxsize
YES_NO = {"yes": 1, "no": 0}


class Span(NamedTuple):
    """A window: it warms up from step `opening`, records from `first`, and stops before `end`."""

    opening: int
    first: int
    end: int


class Schedule(NamedTuple):
    wait: int = 0
    warmup: int = 1
    active: int = 3
    repeat: int = 1
    skip_first: int = 0
    skip_first_wait: int = 0
    shapes: int = 0
    stack: int = 0
    memory: int = 0

    def window_from(self, step: int) -> Span | None:
        """The window that `step` is in, or else the next one, or None after the last."""
        cycle = self.wait + self.warmup + self.active
        origin = self.skip_first + (0 if self.skip_first_wait else self.wait)
        index = max(0, (step - origin + self.wait) // cycle)
        if self.repeat and index >= self.repeat:
            return None
        opening = origin + index * cycle
        return Span(opening, opening + self.warmup, opening + self.warmup + self.active)


def parse_schedule(text: str) -> Schedule:
    values = {}
    for item in text.split(","):
        match = re.fullmatch(r"\s*(\w+)\s*=\s*([0-9]+|yes|no)\s*", item)
        if not match or match[1] not in Schedule._fields:
            raise ValueError(
                f"TRAINRIG_PROFILE has {item!r}: expected key=number, key=yes or key=no, "
                f"with one of the keys {', '.join(Schedule._fields)}"
            )
        values[match[1]] = YES_NO[match[2]] if match[2] in YES_NO else int(match[2])
    schedule = Schedule(**values)
    if not schedule.active:
        raise ValueError("TRAINRIG_PROFILE has active=0: expected 1 or more")
    return schedule


def parse_ranks(text: str) -> list[range]:
    if text == "all":
        return [range(2**31)]
    ranges = []
    for item in text.split(","):
        match = re.fullmatch(r"\s*([0-9]+)(?:-([0-9]+))?\s*", item)
        ranks = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not ranks:
            raise ValueError(
                f"TRAINRIG_PROFILE_RANKS has {item!r}: expected all, or ranks as in 0,8-9"
            )
        ranges.append(ranks)
    return ranges


def _usable(root: str) -> str:
    """In a directory that two users share, the second can't write into the first one's."""
    with contextlib.suppress(OSError):
        is_anothers = os.stat(root).st_uid != os.geteuid() and not os.access(root, os.W_OK)
        if is_anothers and os.path.basename(root) == DEFAULT_DIRECTORY:
            return f"{root}-{os.geteuid()}"
    return root


def _step_name(env: Mapping[str, str]) -> str:
    """An array's task is named as squeue names it."""
    job = env.get("SLURM_JOB_ID")
    if not job:
        return "local.0"
    if env.get("SLURM_ARRAY_JOB_ID") and env.get("SLURM_ARRAY_TASK_ID"):
        job = f"{env['SLURM_ARRAY_JOB_ID']}_{env['SLURM_ARRAY_TASK_ID']}"
    return f"{job}.{env.get('SLURM_STEP_ID') or 'batch'}"


class Settings:
    """Raises ValueError, naming the variable, if one is malformed."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.is_asked = bool(env.get("TRAINRIG_PROFILE"))
        if self.is_asked:
            schedule = parse_schedule(env["TRAINRIG_PROFILE"])
            self.choose(schedule, env.get("TRAINRIG_PROFILE_RANKS") or "0")
        else:
            self.choose(Schedule(skip_first=NEVER), "0")
        self._root = os.path.abspath(env.get("TRAINRIG_PROFILE_DIR") or DEFAULT_DIRECTORY)
        self._step = _step_name(env)

    def choose(self, schedule: Schedule, ranks: str) -> None:
        self._ranks = parse_ranks(ranks)
        self.lowest_rank = min(run.start for run in self._ranks)
        self.schedule = schedule

    @property
    def directory(self) -> str:
        """Where this job step's files go."""
        return os.path.join(_usable(self._root), self._step)

    def selects(self, rank: int) -> bool:
        return any(rank in ranks for ranks in self._ranks)
