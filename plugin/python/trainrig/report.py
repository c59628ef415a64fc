# SPDX-License-Identifier: Apache-2.0
"""Puts summaries into words, and compares ranks. Run as a program, it is `trainrig trace`."""

from __future__ import annotations

import json
import os
import signal
import statistics
import sys

from .summary import SHARES, Summary, summarise

NAME_WIDTH = 48
# A rank that is slower than the others by less than this share of a step is level with them.
LEVEL_SHARE = 0.05

ADVICE = {
    "data": "waiting for data: give the DataLoader more workers and the job more CPUs, "
    "or read from a faster disk",
    "communication": "communication that nothing overlaps: do more work for each exchange with a "
    "larger batch",
    "copies": "copies: keep tensors on one device and in one type, and load batches with "
    "pin_memory=True and non_blocking=True",
    "host": "the host, between operations: try a larger batch or torch.compile, and "
    "move logging and data preparation out of the loop",
    "compute": "compute: try bf16, torch.compile or faster kernels for the top operations",
}


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def name_steps(first: int, last: int) -> str:
    return f"step {first}" if first == last else f"steps {first}-{last}"


def advise(summary: Summary, rank_count: int) -> str:
    advice = ADVICE[summary["bottleneck"]]
    if summary["bottleneck"] == "communication" and rank_count == 1:
        return f"{advice}, or look for a slow rank with --train-profile-ranks=all"
    if summary["bottleneck"] == "host" and not summary.get("python"):
        return f"{advice}; stack=yes shows the lines"
    return advice


def describe(summaries: list[Summary]) -> list[str]:
    """Details the rank that the others wait for, or if they are level, the lowest."""
    lowest = min(summaries, key=lambda summary: int(summary["rank"]))
    if len(summaries) == 1:
        return describe_rank(lowest, 1)
    slowest = find_slowest(summaries)
    slow = next(summary for summary in summaries if summary["rank"] == slowest["rank"])
    shown = lowest if slowest["by_share"] < LEVEL_SHARE else slow
    return [*describe_rank(shown, len(summaries)), describe_slowest(slowest)]


def describe_rank(summary: Summary, rank_count: int) -> list[str]:
    steps = summary["steps"]
    if steps:
        time = f"{name_steps(steps[0], steps[-1])}, {summary['step_ms']:.1f} ms a step"
    else:
        time = f"no step is marked, {summary['step_ms']:.1f} ms in all"
    shares = ", ".join(f"{name} {summary['shares'][name]:.0%}" for name in SHARES)
    top = []
    for operation in summary["top"]:
        name = operation["name"].removeprefix("void ").removeprefix("enumerate(DataLoader)#")
        name = name if len(name) <= NAME_WIDTH else f"{name[: NAME_WIDTH - 3]}..."
        top.append(f"{printable(name)} {operation['ms']:.1f} ms")
    python = [f"{printable(one['name'])} {one['ms']:.1f} ms" for one in summary.get("python", [])]
    return [
        f"rank {summary['rank']}, {time}: {shares}",
        f"  top operations on the {summary['device'].upper()}: {', '.join(top) or 'none'}",
        *([f"  most time in Python: {', '.join(python)}"] if python else []),
        f"  the bottleneck is {advise(summary, rank_count)}",
    ]


def find_slowest(summaries: list[Summary]) -> Summary:
    """Ranks that wait for each other have one step time, so this leaves the waiting out."""
    work = [name for name in SHARES if name != "communication"]

    def spent(summary: Summary, names: list[str]) -> float:
        return float(summary["step_ms"] * sum(summary["shares"][name] for name in names))

    slowest = max(summaries, key=lambda summary: spent(summary, work))
    others = [summary for summary in summaries if summary is not slowest]

    def excess(names: list[str]) -> float:
        return spent(slowest, names) - statistics.median(spent(other, names) for other in others)

    return {
        "rank": slowest["rank"],
        "of": len(summaries),
        "by_ms": round(excess(work), 3),
        "by_share": round(excess(work) / max(slowest["step_ms"], 1e-3), 4),
        "mostly": max(work, key=lambda name: excess([name])),
    }


def describe_slowest(slowest: Summary) -> str:
    rank, count, by = slowest["rank"], slowest["of"], f"{slowest['by_ms']:.1f} ms a step"
    if slowest["by_share"] < LEVEL_SHARE:
        return f"  the {count} ranks are level: the slowest, rank {rank}, works only {by} longer"
    return (
        f"  rank {rank} is the slowest of {count}: it works {by} ({slowest['by_share']:.0%}) "
        f"longer than the others' median, mostly in {slowest['mostly']}"
    )


def find_windows(path: str) -> list[list[str]]:
    """The traces of each directory at or under `path`, from the oldest to the newest."""
    if not os.path.isdir(path):
        return [[path]]
    windows = []
    for folder, _, names in os.walk(path):
        traces = [
            os.path.join(folder, name)
            for name in names
            if name.endswith((".json", ".json.gz")) and not name.endswith(".summary.json")
        ]
        if traces:
            windows.append(sorted(traces, key=lambda trace: os.lstat(trace).st_mtime))
    return sorted(windows, key=lambda traces: os.lstat(traces[0]).st_mtime)


def print_window(traces: list[str], as_json: bool, titled: bool) -> bool:
    """Returns False if a trace could not be read. Of one rank's traces, the newest counts."""
    by_rank, readable = {}, True
    for trace in traces:
        try:
            summary = summarise(trace)
            by_rank[summary["rank"]] = {**summary, "trace": trace}
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            print(printable(f"trainrig: {trace}: {cause}"), file=sys.stderr)
            readable = False
    if not by_rank:
        return False
    lowest = by_rank[min(by_rank)]
    slowest = find_slowest(list(by_rank.values())) if len(by_rank) > 1 else None
    if as_json:
        print(json.dumps({**lowest, "slowest": slowest}))
        return readable
    if titled:
        print(printable(f"{os.path.dirname(traces[0])}:"))
    print(*describe(list(by_rank.values())), sep="\n")
    return readable


def main(output: str, path: str) -> int:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    windows = find_windows(path)
    if not windows:
        print(printable(f"trainrig: {path}: it holds no .json or .json.gz trace"), file=sys.stderr)
        return 2
    readable = [print_window(traces, output == "json", len(windows) > 1) for traces in windows]
    return 0 if all(readable) else 2
