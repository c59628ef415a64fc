# SPDX-License-Identifier: Apache-2.0
"""Reads an exception: its words, the user's line, and what PyTorch's own texts give away."""

from __future__ import annotations

import linecache
import os
import re
import sys
import traceback
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LINES_MAX = 3
CHARACTERS_MAX = 300

# What gloo, NCCL, the store and torchrun's rendezvous say when another rank is gone or late.
LOST_PEER = re.compile(
    r"Connection (closed|reset) by peer|Read error \[|Timed out waiting|connectFullMesh failed"
    r"|remote process exited|ncclRemoteError|NCCL communicator was aborted"
    r"|Watchdog caught collective operation timeout|Socket Timeout|wait timeout after"
    r"|Timed out after \d+ seconds waiting for clients|client socket has (timed out|failed)"
    r"|failed to recv, got 0 bytes|Connection was likely closed|failed to pass monitoredBarrier"
    r"|Application timeout caused pair closure|Broken pipe|Connection closed by remote peer"
    r"|NCCL operation timed out|NCCL timeout in|barrier timeout after"
    r"|timed out in monitoredBarrier|Socket unexpectedly closed"
    r"|^(Dist(Network|Store)Error|Rendezvous(Connection|Timeout|Closed)Error)\b"
)
# Whatever its words, an error of the transport or of a wait is another rank's doing.
TRANSPORT = re.compile(r"gloo/transport/\w+/(pair|unbound_buffer|buffer)\.")
WAIT = re.compile(r"\.(wait|monitored_barrier)\(")
# But these are a rank's own, wherever they surface.
OWN_FAULT = re.compile(r"CUDA|out of memory|ncclInvalid|EADDRINUSE|[Aa]ddress already in use")
DEAD_WORKER = re.compile(r"DataLoader worker \(pid (\d+)\) is killed by signal: Killed")

# Data loaders and torch.multiprocessing.spawn put a child's traceback into their own text.
INNER_TRACEBACK = "Traceback (most recent call last):\n"
INNER_FRAME = re.compile(r'^ +File "(.*)", line (\d+), in (.*)$', re.MULTILINE)

SIZE = r"([\d.]+ (?:bytes|[KMGTPE]iB))"
SHORTAGE = re.compile(
    rf"Tried to allocate {SIZE}\. GPU (\d+) has a total capaci?ty of {SIZE} of which {SIZE} is "
    rf"free\..*?Of the allocated memory {SIZE} is allocated by PyTorch,.*? and {SIZE} is reserved",
    re.DOTALL,
)
UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Shortage(NamedTuple):
    """The figures of an out-of-memory error, in bytes."""

    asked: int
    gpu: int
    capacity: int
    free: int
    held: int
    unused: int


def chain(error: BaseException | None) -> Iterator[BaseException]:
    """The exception, and then those that it was raised from or during."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def text(error: BaseException) -> str:
    try:
        words = str(error)
    except Exception:
        words = ""
    return f"{type(error).__name__}: {words}" if words else type(error).__name__


def _inner(error: BaseException) -> str:
    return text(error).partition(INNER_TRACEBACK)[2]


def summary(error: BaseException) -> str:
    """The type and the first lines, on one line."""
    unindented = [line for line in _inner(error).splitlines() if not line.startswith(" ")]
    return first_lines(unindented or text(error).splitlines())


def first_lines(lines: list[str]) -> str:
    lines = [line.strip() for line in lines if line.strip()]
    whole = " ".join(lines[:LINES_MAX])
    is_cut = len(lines) > LINES_MAX or len(whole) > CHARACTERS_MAX
    return whole[:CHARACTERS_MAX] + (" ..." if is_cut else "")


def _is_library(file: str) -> bool:
    return (
        file.startswith(("<", os.path.dirname(os.__file__) + os.sep))
        or re.search(r"/(site|dist)-packages/", file) is not None
        or file.startswith(os.path.dirname(__file__) + os.sep)
    )


def innermost_of_user(frames: Sequence[Frame]) -> Frame | None:
    """The last frame outside Python's and the installed packages' files, or else the last."""
    own = (frame for frame in reversed(frames) if not _is_library(frame.file))
    return next(own, frames[-1] if frames else None)


def users_frame(error: BaseException) -> Frame | None:
    frames = [
        Frame(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    frames += [Frame(f, int(line), name) for f, line, name in INNER_FRAME.findall(_inner(error))]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(Frame(error.filename, error.lineno or 0, ""))
    return innermost_of_user(frames)


def _was_raised_by_wait(error: BaseException) -> bool:
    """True if native code raised it, under a line that waits for a collective or the store."""
    frames = list(traceback.walk_tb(error.__traceback__))
    if not frames or "torch.distributed" not in sys.modules:
        return False
    frame, line = frames[-1]
    return WAIT.search(linecache.getline(frame.f_code.co_filename, line or 0)) is not None


def _only_follows(error: BaseException) -> bool:
    words = text(error)
    is_torchs = isinstance(error, RuntimeError) or type(error).__module__.startswith("torch")
    if not is_torchs or INNER_TRACEBACK in words or OWN_FAULT.search(words.partition("\n")[0]):
        return False
    return bool(LOST_PEER.search(words) or TRANSPORT.search(words)) or _was_raised_by_wait(error)


def is_lost_peer(error: BaseException) -> bool:
    """By how it began: a rank may fail by itself, and then lose a peer while it cleans up."""
    *_, root = chain(error)
    return _only_follows(root) or (isinstance(root, OSError) and _only_follows(error))


def own_error(error: BaseException) -> BaseException:
    """The exception to show: the last, unless that only came of the clean-up."""
    return next((one for one in chain(error) if not _only_follows(one)), error)


def dead_worker(error: BaseException) -> int:
    """The id of a data loader's worker that SIGKILL ended, or 0."""
    matches = (DEAD_WORKER.search(text(one)) for one in chain(error))
    return next((int(match[1]) for match in matches if match), 0)


def _bytes(size: str) -> int:
    number, _, unit = size.partition(" ")
    return int(float(number) * 1024 ** UNITS.index(unit) if unit else number)


def shortage(error: BaseException) -> Shortage | None:
    """Only the text has the figures of that moment: tensors are freed as the stack unwinds."""
    for one in chain(error):
        match = SHORTAGE.search(text(one))
        if match:
            return Shortage(*map(_bytes, match.groups()))
    return None
