# SPDX-License-Identifier: Apache-2.0
"""Works out where the steps of one trace spent their time. It needs no PyTorch.

Each moment goes to the first kind of work in a list that is in progress then, or else to the host.
So the shares add up to the step, and what compute overlaps counts as compute.
"""

from __future__ import annotations

import gzip
import json
import math
import re
import sys
from collections import defaultdict
from typing import Any

SHARES = ("data", "communication", "copies", "host", "compute")
# Time lost to anything but compute is the bottleneck once it is this share of a step.
BOTTLENECK_SHARE = 0.25
TOP_COUNT = 5
PYTHON_COUNT = 3

STEP = "ProfilerStep#"
# The member of a trace that names the step in which its window was cut short.
UNFINISHED = "trainrig_unfinished_step"

# Kinds of work, each with the share that it counts toward.
ON_GPU = {
    "kernel": "compute",
    "collective kernel": "communication",
    "transfer": "copies",
    "loader": "data",
    "collective": "communication",
}
ON_CPU = {
    "loader": "data",
    "operator": "compute",
    "copy": "copies",
    "collective": "communication",
    "collective call": "communication",  # on a GPU, it only launches a kernel
    "other operator": "compute",  # compiled code, and autograd around the operators
}

COLLECTIVE_KERNEL = re.compile(r"[nr]ccl\w*Kernel")
COLLECTIVE_CALLS = ("c10d::", "_c10d_functional::")
# With stack=yes, a call is named FILE(LINE): FUNCTION. PyTorch's own count for their callers.
PYTHON_FUNCTION = re.compile(r"(?!<|(?:.*/)?(?:torch|trainrig)/|nn\.Module)(.+)\((\d+)\): (.+)")
COPIES = {f"aten::{n}" for n in ("to", "_to_copy", "copy_", "clone", "contiguous", "pin_memory")}

Interval = tuple[float, float]
# Its category, name, thread, start and end. Times are in microseconds.
Event = tuple[str, str, object, float, float]
Summary = dict[str, Any]


def _shrink(member: dict[str, Any]) -> object:
    """Keeps only what is used of each event, since a trace may have millions."""
    if "ph" not in member:
        return member
    if member["ph"] != "X":
        return None
    start = float(member["ts"])
    name = sys.intern(member["name"])
    return sys.intern(member.get("cat", "")), name, member["tid"], start, start + member["dur"]


def load(path: str) -> dict[str, Any]:
    """Raises OSError, or ValueError if the file is no trace."""
    opener: Any = gzip.open if path.endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            trace = json.load(file, object_hook=_shrink, strict=False)
    except OSError:
        raise
    except (KeyError, TypeError) as error:
        raise ValueError(f"it has a malformed event ({error!r})") from error
    except Exception as error:
        raise ValueError(f"it is damaged, or is not JSON ({error})") from error
    if not isinstance(trace, dict) or not isinstance(trace.get("traceEvents"), list):
        raise ValueError("it has no traceEvents, so it is not a trace of torch.profiler")
    return trace


def kind_of(category: str, name: str) -> str | None:
    if category == "kernel":
        return "collective kernel" if COLLECTIVE_KERNEL.search(name) else "kernel"
    if category in ("gpu_memcpy", "gpu_memset"):
        return "transfer"
    if category == "python_function":
        return "python" if PYTHON_FUNCTION.fullmatch(name) else None
    if category not in ("cpu_op", "user_annotation"):
        return None
    if name.startswith(STEP) and name[len(STEP) :].isdecimal():
        return "step"
    if name.startswith("enumerate(DataLoader)"):
        return "loader"
    if name.startswith("gloo:"):
        return "collective"
    if name.startswith(COLLECTIVE_CALLS):
        return "collective call"
    if category == "user_annotation":
        return None
    if name in COPIES:
        return "copy"
    return "operator" if name.startswith("aten::") else "other operator"


def group_by_kind(events: list[Any]) -> dict[str | None, list[Event]]:
    groups: dict[str | None, list[Event]] = defaultdict(list)
    group_of: dict[tuple[str, str], list[Event]] = {}
    for event in events:
        if type(event) is tuple:
            label = event[:2]
            if label not in group_of:
                group_of[label] = groups[kind_of(*label)]
            group_of[label].append(event)
    return groups


def merge(intervals: list[Interval]) -> list[Interval]:
    merged: list[Interval] = []
    for start, end in sorted(intervals):
        if not merged or start > merged[-1][1]:
            merged.append((start, end))
        elif end > merged[-1][1]:
            merged[-1] = (merged[-1][0], end)
    return merged


def divide_time(
    groups: dict[str | None, list[Event]], order: dict[str, str], begin: float, finish: float
) -> dict[str, float]:
    spent = dict.fromkeys(SHARES, 0.0)
    covered: list[Interval] = []
    covered_time = 0.0
    for kind, share in order.items():
        covered = merge(covered + [event[3:] for event in groups[kind]])
        inside = (min(end, finish) - max(start, begin) for start, end in covered)
        now_covered = sum(length for length in inside if length > 0)
        spent[share] += max(0.0, now_covered - covered_time)
        covered_time = now_covered
    spent["host"] = max(0.0, finish - begin - covered_time)
    return spent


def own_times(events: list[Event], nested: bool) -> dict[str, float]:
    """The time of each operation. If they are nested, less that of the ones that it calls."""
    times: dict[str, float] = defaultdict(float)
    callers: dict[object, list[tuple[str, float]]] = defaultdict(list)
    for _, name, thread, start, end in sorted(events, key=lambda event: (event[3], -event[4])):
        times[name] += end - start
        if nested:
            stack = callers[thread]
            while stack and stack[-1][1] <= start:
                stack.pop()
            if stack:
                times[stack[-1][0]] -= min(end, stack[-1][1]) - start
            stack.append((name, end))
    return times


def python_times(groups: dict[str | None, list[Event]], steps: list[Event]) -> dict[str, float]:
    """The time that each Python function of the steps' thread spends outside any operator."""
    if not groups["python"] or not steps:
        return {}
    begin, finish = min(step[3] for step in steps), max(step[4] for step in steps)
    events = [
        (category, name, thread, max(start, begin), min(end, finish))
        for kind in ("python", *ON_CPU)
        for category, name, thread, start, end in groups[kind]
        if thread == steps[0][2] and start < finish and end > begin
    ]
    times = own_times(events, nested=True)
    matches = (PYTHON_FUNCTION.fullmatch(name) for name in times)
    return {match.expand(r"\1:\2 \3()"): times[match[0]] for match in matches if match}


def name_bottleneck(shares: dict[str, float]) -> str:
    worst = max((name for name in SHARES if name != "compute"), key=shares.__getitem__)
    return worst if shares[worst] >= BOTTLENECK_SHARE else "compute"


def summarise(path: str) -> Summary:
    """Raises as load() does. A trace that marks no step counts as one step."""
    trace = load(path)
    groups = group_by_kind(trace["traceEvents"])
    on_device = groups["kernel"] + groups["collective kernel"] + groups["transfer"]
    operations = on_device or [event for kind in ON_CPU for event in groups[kind]]
    whole = [step for step in groups["step"] if step[1] != f"{STEP}{trace.get(UNFINISHED)}"]
    steps = whole or groups["step"]

    bounds = steps or [event for kind in {**ON_CPU, **ON_GPU} for event in groups[kind]]
    if len(steps) == len(groups["step"]):
        bounds = bounds + on_device  # a GPU runs behind the host
    begin = min((event[3] for event in bounds), default=0.0)
    finish = max((event[4] for event in bounds), default=0.0)
    if not 0 < finish - begin < math.inf:
        raise ValueError("it has no step and no operation")

    spent = divide_time(groups, ON_GPU if on_device else ON_CPU, begin, finish)
    shares = {name: round(time / (finish - begin), 4) for name, time in spent.items()}
    times = own_times([event for event in operations if event[3] < finish], nested=not on_device)
    top = sorted(times, key=times.__getitem__, reverse=True)[:TOP_COUNT]
    python = python_times(groups, steps)
    functions = sorted(python, key=python.__getitem__, reverse=True)[:PYTHON_COUNT]
    to_ms_a_step = 1e-3 / max(1, len(steps))
    distributed = trace.get("distributedInfo")
    rank = distributed.get("rank") if isinstance(distributed, dict) else None
    return {
        "schema": 1,
        "rank": rank if isinstance(rank, int) else 0,
        "steps": sorted(int(step[1][len(STEP) :]) for step in steps),
        "device": "gpu" if on_device else "cpu",
        "step_ms": round((finish - begin) * to_ms_a_step, 3),
        "bottleneck": name_bottleneck(shares),
        "shares": shares,
        "top": [{"name": name, "ms": round(times[name] * to_ms_a_step, 3)} for name in top],
        "python": [{"name": n, "ms": round(python[n] * to_ms_a_step, 3)} for n in functions],
    }
