# SPDX-License-Identifier: Apache-2.0
"""One run of torch.profiler, and the trace and summary that it leaves."""

from __future__ import annotations

import gc
import gzip
import itertools
import json
import os
import shutil
import tempfile
from typing import Any

from .process import whole_file
from .settings import Schedule, Span
from .summary import UNFINISHED, Summary, summarise

# Training waits while a trace is written, and higher levels take longer for little gain.
GZIP_LEVEL = 3
# A summary reads its whole trace into the memory of a rank that is training.
SUMMARY_MAX_BYTES = 256 << 20
# Holistic Trace Analysis takes any .json file beside the traces for that of rank 0.
SUMMARIES = "summaries"
TRACE_ENDING = ".pt.trace.json.gz"


class Window:
    """Warms up from its construction. Only the thread that made it may use it."""

    def __init__(self, torch: Any, schedule: Schedule, span: Span, rank: int) -> None:
        self.span = span
        self.rank = rank
        self.first_recorded: int | None = None
        self.summary: Summary | None = None
        self._torch = torch
        self._label: Any = None
        # With no `activities`, PyTorch records the CPU and each accelerator that it can trace.
        self._profiler = torch.profiler.profile(
            record_shapes=bool(schedule.shapes),
            with_stack=bool(schedule.stack),
            profile_memory=bool(schedule.memory),
        )
        self._profiler.prepare_trace()

    def begin_step(self, step: int) -> None:
        self._end_label()
        if step < self.span.first:
            return
        if self.first_recorded is None:
            self._profiler.start_trace()
            self.first_recorded = step
            distributed = self._torch.distributed
            if not (distributed.is_available() and distributed.is_initialized()):
                # Holistic Trace Analysis takes a trace's rank from here, not from its name.
                self._profiler.add_metadata_json("distributedInfo", json.dumps({"rank": self.rank}))
        self._label = self._torch.profiler.record_function(f"ProfilerStep#{step}")
        self._label.__enter__()

    def _end_label(self) -> None:
        label, self._label = self._label, None
        if label is not None:
            label.__exit__(None, None, None)

    def stop(self, step: int) -> None:
        self._end_label()
        recording = self._torch.autograd._profiler_enabled()
        if self.first_recorded is not None and not recording:
            raise OSError("something else has stopped PyTorch's profiler")
        if recording:
            self._end_open_spans()
            if step < self.span.end:
                self._profiler.add_metadata_json(UNFINISHED, str(step))
        else:
            # A profiler that is warming up can only be stopped by way of recording.
            self._profiler.start_trace()
        self._profiler.stop_trace()

    def _end_open_spans(self) -> None:
        """A span that begins in one profile and ends in another writes to freed memory.

        The script may have any number open around its update. Ending one twice is harmless.
        """
        span_type = self._torch.profiler.record_function
        for span in gc.get_referrers(span_type):
            if type(span) is span_type and getattr(span, "record", None) is not None:
                span.__exit__(None, None, None)

    def save(self, directory: str) -> str:
        """Writes the stopped window under `directory`, whole or not at all. Returns its path."""
        folder = os.path.join(directory, f"step{self.first_recorded}")
        with tempfile.TemporaryDirectory(prefix="trainrig-") as scratch:
            plain = os.path.join(scratch, "trace.json")
            self._profiler.export_chrome_trace(plain)
            if not is_complete(plain):
                raise OSError(
                    f"PyTorch could not write all of its trace in {os.path.dirname(scratch)}, "
                    "which may be full (TMPDIR moves it)"
                )
            os.makedirs(folder, exist_ok=True)
            path = self._unused_path(folder)
            compress(plain, path)
            if os.path.getsize(plain) <= SUMMARY_MAX_BYTES:
                self.summary = summarise(plain)
                write_summary(self.summary, path)
        return path

    def _unused_path(self, folder: str) -> str:
        """A requeued job keeps its id, and in a container it may get the same process id too."""
        stem = f"rank{self.rank}_{os.uname().nodename.partition('.')[0]}_{os.getpid()}"
        stems = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        paths = (os.path.join(folder, f"{s}.{self.first_recorded}{TRACE_ENDING}") for s in stems)
        return next(path for path in paths if not os.path.lexists(path))


def is_complete(path: str) -> bool:
    """Kineto raises nothing when a write fails. The last thing that it writes is "traceName"."""
    if not os.path.exists(path):
        return False
    with open(path, "rb") as trace:
        trace.seek(max(0, os.path.getsize(path) - 8192))
        tail = trace.read()
    return b'"traceName"' in tail and tail.rstrip().endswith(b"}")


def compress(source: str, target: str) -> None:
    with open(source, "rb") as plain, whole_file(target) as packed:
        with gzip.GzipFile("", "wb", GZIP_LEVEL, packed) as packer:
            shutil.copyfileobj(plain, packer, 1 << 20)


def write_summary(summary: Summary, trace: str) -> None:
    folder, name = os.path.split(trace)
    path = os.path.join(folder, SUMMARIES, f"{name.removesuffix(TRACE_ENDING)}.summary.json")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with whole_file(path) as file:
        file.write(f"{json.dumps(summary)}\n".encode())


def claim_summaries(trace: str, count: int) -> list[Summary]:
    """Those of the trace's window, for the first rank to find `count` of them. No rank waits."""
    folder = os.path.join(os.path.dirname(trace), SUMMARIES)
    names = [name for name in os.listdir(folder) if name.endswith(".summary.json")]
    by_rank = {name.partition("_")[0]: name for name in names}
    if len(by_rank) < count:
        return []
    try:
        os.mkdir(os.path.join(folder, ".compared"))
    except FileExistsError:
        return []
    summaries = []
    for name in by_rank.values():
        with open(os.path.join(folder, name)) as file:
            summaries.append(json.load(file))
    return summaries
