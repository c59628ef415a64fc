# SPDX-License-Identifier: Apache-2.0
"""Holds the C schedule and the hook's against torch.profiler.schedule, on a seeded grid.

Usage: compare_schedules.py PRINT_SCHEDULE, with the hook on PYTHONPATH.
"""

import inspect
import random
import subprocess
import sys
import warnings

import torch
from trainrig.settings import parse_schedule

STEPS = range(100)


def grid():
    keys = inspect.signature(torch.profiler.schedule).parameters
    limits = {"wait": 8, "warmup": 3, "active": 5, "repeat": 4, "skip_first": 12}
    rng = random.Random(5)
    for _ in range(3000):
        case = {key: rng.randint(0, most) for key, most in limits.items()}
        if "skip_first_wait" in keys:
            case["skip_first_wait"] = rng.randint(0, 1)
        if rng.random() < 0.05:
            case[rng.choice(list(limits))] = -1
        yield case


def by_torch(case):
    try:
        schedule = torch.profiler.schedule(**case)
    except (AssertionError, ValueError):
        return None
    return "".join(str(schedule(step).value) for step in STEPS)


def by_hook(exported):
    def action(step):
        span = schedule.window_from(step)
        if span is None or step < span.opening:
            return "0"
        return "1" if step < span.first else "2" if step < span.end - 1 else "3"

    schedule = parse_schedule(exported)
    return "".join(map(action, STEPS))


def main():
    warnings.simplefilter("ignore")
    cases = list(grid())
    lines = "".join(",".join(f"{k}={v}" for k, v in case.items()) + "\n" for case in cases)
    answers = subprocess.check_output([sys.argv[1]], input=lines, text=True).splitlines()
    assert len(answers) == len(cases)
    refused = 0
    for case, answer in zip(cases, answers):
        exported, actions = answer.split()
        if exported == "refused":
            refused += 1
            assert by_torch(case) is None, case
        else:
            assert by_torch(case) == actions == by_hook(exported), case
    print(f"{len(cases) - refused} equal, {refused} refused by both")


main()
