# SPDX-License-Identifier: Apache-2.0
"""A thread that tells the node's watcher, in lib/watch, how far this rank is and where.

It speaks only when it is asked, judges nothing, and makes no call into CUDA.
"""

from __future__ import annotations

import _thread
import atexit
import collections
import contextlib
import os
import select
import signal
import socket
import struct
import sys
import threading
from typing import Any

from . import exception, process, records, stack
from .session import Session

# A rank moves if it is seen at more places than a polling loop has, among its last samples.
SAMPLES = 50
PLACES_OF_A_POLL = 4
GROUPS_MAX = 32
LEAVING_SECONDS = 1


def connect() -> socket.socket | None:
    """None if there is no watcher. Any user can bind the name, so its owner is checked."""
    name = os.environ.get("TRAINRIG_DIAGNOSE_LOCAL")
    if not name:
        return None
    with contextlib.suppress(OSError), contextlib.ExitStack() as unless_kept:
        link = unless_kept.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        link.setblocking(False)
        link.connect(f"\0{name}")
        credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if struct.unpack("iII", credentials)[1] == os.geteuid():
            unless_kept.pop_all()
            return link
    return None


def _timeout_ms(group: Any) -> int:
    with contextlib.suppress(Exception):
        backend = group._get_backend(group._device_types[0])
        return int(backend.options._timeout.total_seconds() * 1000)
    return 0


def _last_error() -> str:
    error = process.uncaught_exception()
    return exception.summary(error) if isinstance(error, Exception) else ""


class Reporter:
    def __init__(self, torch: Any, link: socket.socket, session: Session) -> None:
        self._torch = torch
        self._session = session
        self._main = threading.main_thread().ident or 0
        self._is_child = process.is_child_of_rank()
        self._samples: collections.deque[stack.Stack] = collections.deque(maxlen=SAMPLES)
        self._timeouts: dict[str, int] = {}
        self._rank: tuple[int, int | None] | None = None
        self._pid = os.getpid()
        # A socket object would close its number at exit, which the script may have reused.
        self._fd = link.detach()
        self._inode = os.fstat(self._fd).st_ino
        # A thread that is inside PyTorch when Python shuts down aborts the process.
        self._working = threading.Lock()
        self._leaving = False

    def start(self) -> None:
        atexit.register(self._leave)
        os.register_at_fork(after_in_child=self._close)
        # The thread inherits the mask, so none of the script's signals is delivered to it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        try:
            # Unlike one of threading's, it is not among those that a script lists and joins.
            _thread.start_new_thread(self._run, ())
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _is_open(self) -> bool:
        """A script may close every descriptor, and then open a file under the same number."""
        with contextlib.suppress(OSError):
            return self._fd >= 0 and os.fstat(self._fd).st_ino == self._inode
        return False

    def _close(self) -> None:
        if self._is_open():
            os.close(self._fd)
        self._fd = -1

    def _send(self, kind: str, fields: dict[str, object]) -> None:
        if not self._is_open():
            return
        link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET, 0, self._fd)
        try:
            link.send(records.encode(kind, fields), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except OSError:
            pass
        finally:
            link.detach()

    def _leave(self) -> None:
        if os.getpid() == self._pid:
            self._leaving = True
            self._working.acquire(timeout=LEAVING_SECONDS)
            last_words = {"steps": self._session.steps, "groups": self._spell(self._groups())}
            self._send("leaving", {**last_words, "error": _last_error()})

    def _groups(self) -> list[tuple[str, int]]:
        """How many operations it has issued in each process group."""
        found = []
        c10d = sys.modules.get("torch.distributed.distributed_c10d")
        for group, name in list(c10d._world.pg_names.items()) if c10d else []:
            with contextlib.suppress(Exception):
                found.append((name, group._get_sequence_number_for_group()))
                if name not in self._timeouts:
                    self._timeouts[name] = _timeout_ms(group)
        return found

    def _spell(self, groups: list[tuple[str, int]]) -> str:
        return ",".join(f"{n}:{count}:{self._timeouts[n]}" for n, count in groups[:GROUPS_MAX])

    def _moves(self) -> bool:
        places = set(self._samples)
        return len(places) > (1 if any(map(stack.runs_model, places)) else PLACES_OF_A_POLL)

    def _describe(self) -> dict[str, object]:
        frames, groups = stack.of_thread(self._main), self._groups()
        frame = exception.innermost_of_user(frames)
        # After destroy_process_group(), only the environment would be left to say which rank it is.
        if groups or not self._timeouts:
            self._rank = process.known_rank(self._torch)
        rank, world = self._rank or (0, None)
        return {
            "rank": rank,
            "world": world or 0,
            "is_launcher": process.is_launcher(),
            "is_child": self._is_child,
            "has_joined": bool(self._timeouts),
            "steps": self._session.steps,
            "collectives": sum(count for _, count in groups),
            "groups": self._spell(groups),
            "timeout_ms": min((self._timeouts[name] for name, _ in groups), default=0),
            "activity": stack.activity(frames),
            "call": stack.collective(frames),
            "moves": self._moves(),
            "master": f"{os.environ.get('MASTER_ADDR', '')}:{os.environ.get('MASTER_PORT', '')}",
            "error": _last_error() if frames and frames[0].function == "_shutdown" else "",
            "python": sys.executable or "",
            **(frame._asdict() if frame else {}),
        }

    def _obey(self, order: list[str]) -> int | None:
        """Returns how many milliseconds to leave between samples of the stack, or None for none."""
        extra = {}
        if order[0] == "profile":
            extra["traces"] = self._session.profile_from(int(order[2]), int(order[3]), order[4])
        if not int(order[1]):
            self._samples.clear()
        self._send("rank", {**self._describe(), **extra})
        return int(order[1]) or None

    def _run(self) -> None:
        orders, pause = select.poll(), None
        orders.register(self._fd, select.POLLIN)
        # Whatever goes wrong here, the job goes on, and the watcher is told that it is unwatched.
        with contextlib.suppress(Exception):
            while True:
                has_order = bool(orders.poll(pause))
                with self._working:
                    if self._leaving or not self._is_open():
                        return
                    if has_order:
                        pause = self._obey(os.read(self._fd, 8192).decode().split())
                    else:
                        self._samples.append(stack.of_thread(self._main))
        self._send("unwatched", {})
        self._close()
