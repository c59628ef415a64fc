# SPDX-License-Identifier: Apache-2.0
"""Records the exception or sys.exit() that ends this process, for `trainrig sum-failures`."""

from __future__ import annotations

import contextlib
import json
import opcode
import os
import re
import signal
import sys
import time
import traceback
from types import FrameType
from typing import Any, NamedTuple

from . import exception, process, records, steps

_recorded: list[BaseException] = []


class Record(NamedTuple):
    """Each field is named as in failure_fields, in lib/model/exit_facts.c."""

    kind: str
    reported_by: str
    time_ms: int
    node: str
    local_task: int
    has_rank: bool = False
    rank: int = 0
    world: int = 0
    pid: int = 0
    role: str = ""
    reporter_pid: int = 0
    number: int = 0
    exception: str = ""
    file: str = ""
    function: str = ""
    line: int = 0
    asked: int = 0
    gpu: int = 0
    capacity: int = 0
    free: int = 0
    held: int = 0
    unused: int = 0
    expandable: bool = False
    snapshot: str = ""

    def encode(self) -> bytes:
        return records.encode("failure", self._asdict())


# What the last sys.exit() would mean, and the outermost frame that it must get through.
_pending_exit: list[tuple[Record, FrameType]] = []


def _tell_torchrun(error: BaseException) -> None:
    """Writes what torchelastic's @record would have, unless the script has that."""
    path = os.environ.get("TORCHELASTIC_ERROR_FILE")
    if not path or (os.path.exists(path) and os.path.getsize(path)):
        return
    lines = traceback.format_exception(type(error), error, error.__traceback__)
    extra = {"py_callstack": "".join(lines), "timestamp": str(int(time.time()))}
    with process.whole_file(path) as file:
        report = {"message": {"message": exception.text(error), "extraInfo": extra}}
        file.write(json.dumps(report).encode())


def _end_of_child(base: Record, code: int) -> Record:
    kind = "signal" if code < 0 else "status"
    return base._replace(kind=kind, reported_by="launcher", number=abs(code) % 256)


def _launchers_records(error: Any, base: Record) -> list[Record] | None:
    """For the exceptions by which a launcher passes on how its children ended."""
    name = type(error).__name__
    if name == "ChildFailedError" and hasattr(error, "failures"):
        first = error.get_first_failure()[0]
        return [
            _end_of_child(base, failure.exitcode)._replace(
                has_rank=True, rank=rank, pid=failure.pid, time_ms=base.time_ms + (rank != first)
            )
            for rank, failure in error.failures.items()
        ]
    if name == "CalledProcessError" and process.is_launcher():
        return [_end_of_child(base, error.returncode)]
    if name == "ProcessExitedException":
        return [_end_of_child(base, error.exit_code)._replace(pid=error.pid)]
    if name == "SignalException" and hasattr(error, "sigval"):
        return [base._replace(kind="signal", number=int(error.sigval))]
    return None


def _save_snapshot(path: str) -> str:
    """Returns the path, or "" if this PyTorch can't."""
    with contextlib.suppress(Exception):
        memory = sys.modules["torch"].cuda.memory
        memory._dump_snapshot(path)
        return path
    return ""


def _add_shortage(base: Record, shortage: exception.Shortage, prefix: str) -> Record:
    settings = " ".join(os.environ.get(f"PYTORCH_{name}ALLOC_CONF", "") for name in ("", "CUDA_"))
    return base._replace(
        **shortage._asdict(),
        exception=base.exception.partition(" Tried to allocate")[0],
        expandable=re.search(r"expandable_segments\s*:\s*True", settings) is not None,
        snapshot=_save_snapshot(f"{prefix}.rank{base.rank}.snapshot.pickle"),
    )


def _own_record(error: BaseException, base: Record, prefix: str) -> Record:
    is_peer = exception.is_lost_peer(error)
    shown = error if is_peer else exception.own_error(error)
    base = base._replace(
        kind="lost-peer" if is_peer else "exception", exception=exception.summary(shown)
    )
    frame = exception.users_frame(shown)
    if frame:
        base = base._replace(file=frame.file, line=frame.line, function=frame.function)
    worker = exception.dead_worker(error)
    if worker:
        base = base._replace(pid=worker, number=int(signal.SIGKILL))
    shortage = exception.shortage(error)
    return _add_shortage(base, shortage, prefix) if shortage else base


def _leave(found: list[Record], prefix: str) -> None:
    """Into the node's own directory, or where a container hides that, beside the step's files."""
    local = os.environ.get("TRAINRIG_DIAGNOSE_LOCAL")
    cause = None
    for folder in filter(None, (local, f"{prefix}.failures")):
        try:
            if folder != local:
                os.makedirs(folder, mode=0o700, exist_ok=True)
            if os.lstat(folder).st_uid != os.geteuid():
                raise PermissionError(0, "it belongs to another user")
            with process.whole_file(f"{folder}/{os.urandom(8).hex()}.record") as file:
                file.write(b"".join(one.encode() for one in found))
            return
        except OSError as error:
            cause = error.strerror
    process.say(f"this error is not diagnosed: cannot write {prefix}.failures: {cause}")


def _role() -> str:
    """How likely it is that the job's script goes on after this Python has failed."""
    if steps.has_trained or process.is_launcher() or process.is_in_a_world():
        return "rank"
    return "inline" if sys.argv[:1] in (["-c"], ["-"], [""]) else "script"


def _blank_record() -> Record | None:
    """None if this process is not to leave one."""
    task, _, node = os.environ.get("TRAINRIG_DIAGNOSE_TASK", "").partition("@")
    if not os.environ.get("TRAINRIG_DIAGNOSE") or not node or _recorded or hasattr(sys, "ps1"):
        return None
    reported_by = "child" if process.is_child_of_rank() else "self"
    base = Record("", reported_by, int(time.time() * 1000), node, int(task))
    place = None if process.is_launcher() else process.known_rank(sys.modules.get("torch"))
    if place:
        base = base._replace(has_rank=True, rank=place[0], world=place[1] or 0)
    return base._replace(role=_role(), reporter_pid=os.getpid())


def record(error: BaseException) -> None:
    base = _blank_record()
    if not base:
        return
    _recorded.append(error)
    prefix = os.environ["TRAINRIG_DIAGNOSE"]
    _leave(_launchers_records(error, base) or [_own_record(error, base, prefix)], prefix)
    with contextlib.suppress(OSError):
        if base.reported_by == "self" and isinstance(error, Exception):
            _tell_torchrun(error)


def _exit_record(status: object, caller: FrameType, base: Record) -> Record:
    handled = sys.exc_info()[1]
    words = "" if isinstance(status, int) else str(status)
    if caller.f_globals.get("__name__") == "argparse":
        words = str(caller.f_locals.get("message") or "")
    # Hydra and many scripts catch every exception, print it, and exit.
    if not words and isinstance(handled, Exception):
        return _own_record(handled, base, os.environ["TRAINRIG_DIAGNOSE"])
    frames = [
        exception.Frame(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_stack(caller)
    ]
    frame = exception.innermost_of_user(frames[::-1])
    return base._replace(
        kind="exception" if words else "status",
        number=status % 256 if isinstance(status, int) and not words else 0,
        exception=exception.first_lines(words.splitlines()),
        **(frame._asdict() if frame else {}),
    )


def note_exit(status: object, caller: FrameType | None) -> None:
    """sys.exit() has been called. The script may yet catch that, so nothing is written."""
    if caller is None or not process.on_main_thread():
        return
    _pending_exit.clear()
    base = _blank_record()
    if base and status is not None and not (isinstance(status, int) and status % 256 == 0):
        *_, (outermost, _) = traceback.walk_stack(caller)
        _pending_exit.append((_exit_record(status, caller, base), outermost))


def record_exit() -> None:
    """Python tells nobody its exit status. But a program that caught the exit ends by returning."""
    while _pending_exit:
        found, outermost = _pending_exit.pop()
        last = opcode.opname[outermost.f_code.co_code[outermost.f_lasti]]
        if not last.startswith("RETURN") and not _recorded and found.reporter_pid == os.getpid():
            _leave([found], os.environ["TRAINRIG_DIAGNOSE"])
