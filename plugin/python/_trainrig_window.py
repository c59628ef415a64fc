# SPDX-License-Identifier: Apache-2.0
"""One run of torch.profiler, and the trace file that it leaves."""

from __future__ import annotations

import contextlib
import gc
import gzip
import itertools
import json
import os
import shutil
import tempfile
from typing import Any

from _trainrig_settings import Schedule, Span

# Training waits while a trace is written, and higher levels take longer for little gain.
GZIP_LEVEL = 3


class Window:
    """Warms up from its construction. Only the thread that made it may use it."""

    def __init__(self, torch: Any, schedule: Schedule, span: Span, rank: int) -> None:
        self.span = span
        self.rank = rank
        self.first_recorded: int | None = None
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

    def stop(self) -> None:
        self._end_label()
        recording = self._torch.autograd._profiler_enabled()
        if self.first_recorded is not None and not recording:
            raise OSError("something else has stopped PyTorch's profiler")
        if recording:
            self._end_open_spans()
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
        return path

    def _unused_path(self, folder: str) -> str:
        """A requeued job keeps its id, and in a container it may get the same process id too."""
        stem = f"rank{self.rank}_{os.uname().nodename.partition('.')[0]}_{os.getpid()}"
        stems = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        paths = (os.path.join(folder, f"{s}.{self.first_recorded}.pt.trace.json.gz") for s in stems)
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
    # Viewers load every .json and .gz file in a directory, so the draft ends in neither.
    draft = f"{target}.{os.urandom(4).hex()}.part"
    try:
        with open(source, "rb") as plain, open(draft, "xb") as packed:
            with gzip.GzipFile("", "wb", GZIP_LEVEL, packed) as packer:
                shutil.copyfileobj(plain, packer, 1 << 20)
        os.rename(draft, target)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)
