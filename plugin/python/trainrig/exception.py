# SPDX-License-Identifier: Apache-2.0
"""Reads an exception: its words, the user's line, and what PyTorch's own texts give away."""

from __future__ import annotations

import os
import re
import traceback
from collections.abc import Iterator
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
    r"|^(DistNetworkError|Rendezvous(Connection|Timeout|Closed)Error)\b"
)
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
    lines = [line.strip() for line in unindented or text(error).splitlines() if line.strip()]
    whole = " ".join(lines[:LINES_MAX])
    is_cut = len(lines) > LINES_MAX or len(whole) > CHARACTERS_MAX
    return whole[:CHARACTERS_MAX] + (" ..." if is_cut else "")


def _is_library(file: str) -> bool:
    return (
        file.startswith(("<", os.path.dirname(os.__file__) + os.sep))
        or re.search(r"/(site|dist)-packages/", file) is not None
        or os.path.dirname(file) == os.path.dirname(__file__)
    )


def users_frame(error: BaseException) -> Frame | None:
    """The innermost frame outside Python's and the installed packages' files, or else the last."""
    frames = [
        Frame(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    frames += [Frame(f, int(line), name) for f, line, name in INNER_FRAME.findall(_inner(error))]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(Frame(error.filename, error.lineno or 0, ""))
    own = [frame for frame in frames if not _is_library(frame.file)]
    return (own or frames)[-1] if frames else None


def is_lost_peer(error: BaseException) -> bool:
    """By how it began: a rank may fail by itself, and then lose a peer while it cleans up."""
    *_, root = chain(error)
    for one in (root, error) if isinstance(root, OSError) else (root,):
        if isinstance(one, RuntimeError) or type(one).__module__.startswith("torch"):
            return LOST_PEER.search(text(one)) is not None
    return False


def own_error(error: BaseException) -> BaseException:
    """The exception to show: the last, unless that only came of the clean-up."""
    return next((one for one in chain(error) if not LOST_PEER.search(text(one))), error)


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
