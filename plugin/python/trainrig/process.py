# SPDX-License-Identifier: Apache-2.0
"""What this process is: its rank, its role, what it is in the middle of, and how it ends."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any, BinaryIO

LAUNCHER = re.compile(
    r"(^|/)(torchrun|accelerate|accelerate-launch|deepspeed|ds|fabric)$"
    r"|/(accelerate/commands|deepspeed/launcher)/"
)

RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
ROLE_VARIABLES = (b"TRAINRIG_DIAGNOSE", b"RANK=", b"LOCAL_RANK=", b"OMPI_COMM_WORLD_RANK=")


def say(*lines: str) -> None:
    """One write, so that ranks don't mix their lines and a signal handler may call it."""
    text = "".join(f"trainrig: {line}\n" for line in lines)
    if sys.__stderr__ is not None:
        with contextlib.suppress(OSError):
            os.write(2, text.encode(errors="backslashreplace"))


@contextlib.contextmanager
def whole_file(path: str) -> Iterator[BinaryIO]:
    """A file that appears by rename, since others may read it at any moment."""
    # Viewers load every .json and .gz file in a directory, so the draft ends in neither.
    draft = f"{path}.{os.urandom(4).hex()}.part"
    try:
        with open(draft, "xb") as file:
            yield file
        os.rename(draft, path)
    finally:
        with contextlib.suppress(OSError):
            os.unlink(draft)


def program() -> str:
    name = os.path.basename(sys.argv[0]) if sys.argv else ""
    return f"python {name}".strip() if name[:1] in ("", "-") else name


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def in_compiled_code() -> bool:
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "torch._dynamo.eval_frame" in callers


def is_preparing_checkpoint() -> bool:
    """torch.distributed.checkpoint makes an empty update, to create the state that it loads."""
    callers = (frame.f_code.co_name for frame, _ in traceback.walk_stack(None))
    return "_init_optim_state" in callers


def deepspeed_update() -> tuple[int, int] | None:
    """Which update of which DeepSpeed engine is in progress, if any is."""
    if "deepspeed" in sys.modules:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code.co_name == "_take_model_step":
                engine: Any = frame.f_locals.get("self")
                if hasattr(engine, "global_steps"):
                    return id(engine), engine.global_steps
    return None


def uncaught_exception() -> BaseException | None:
    """The one that is ending the process, for those who ask at exit."""
    return getattr(sys, "last_value", None)


def is_capturing_graph(torch: Any) -> bool:
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def _number(name: str) -> int | None:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else None


def known_rank(torch: Any) -> tuple[int, int | None] | None:
    """The rank and the world's size. `torch` may be None, or only half imported."""
    distributed = getattr(torch, "distributed", None)
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    for rank_name, world_name in RANK_VARIABLES:
        if (rank := _number(rank_name)) is not None:
            return rank, _number(world_name)
    return None


def is_in_a_world() -> bool:
    """True if a launcher started it, or it has joined a process group."""
    c10d = sys.modules.get("torch.distributed.distributed_c10d")
    return "TORCHELASTIC_RUN_ID" in os.environ or bool(c10d and c10d.is_initialized())


def rank_and_world(torch: Any) -> tuple[int, int | None]:
    return known_rank(torch) or (0, None)


def is_launcher() -> bool:
    script = sys.argv[0] if sys.argv else ""
    return LAUNCHER.search(script) is not None or "/torch/distributed/" in script


def _role(pid: int) -> list[bytes]:
    """The variables that a process was started with and that say which rank it is."""
    with open(f"/proc/{pid}/environ", "rb") as file:
        return sorted(item for item in file.read().split(b"\0") if item.startswith(ROLE_VARIABLES))


def is_child_of_rank() -> bool:
    """True if a Python of the same rank started this one, perhaps through a shell."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        pid, own = os.getppid(), _role(os.getpid())
        while _role(pid) == own:
            if os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python"):
                return True
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    return False


def is_loader_worker(torch: Any) -> bool:
    return torch.utils.data.get_worker_info() is not None


def is_helper(torch: Any) -> bool:
    """True for launchers, pools and PyTorch's own programs, from which nobody expects a trace."""
    script = sys.argv[0] if sys.argv else ""
    multiprocessing = sys.modules.get("multiprocessing")
    return (
        (multiprocessing is not None and multiprocessing.parent_process() is not None)
        or script.startswith(os.path.dirname(torch.__file__) + os.sep)
        or is_launcher()
    )


def sigterm_is_default() -> bool:
    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        return False
    # Python does not know of a handler that native code has installed. The kernel does.
    with contextlib.suppress(OSError), open("/proc/self/status", "rb") as status:
        for line in status:
            if line.startswith((b"SigCgt:", b"SigIgn:")):
                if int(line.split()[1], 16) >> (signal.SIGTERM - 1) & 1:
                    return False
    return True


def raised_by_signal_handler(error: BaseException) -> bool:
    """A handler runs on top of any frame, and is known by having that frame as an argument."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    for caller, callee in zip(frames, frames[1:]):
        for value in callee.f_locals.values():
            if any(item is caller for item in (value if type(value) is tuple else [value])):
                return True
    return False


def skip_native_destructors() -> None:
    """Makes exit() end the process, with its status, once Python has shut down and C has flushed.

    Kineto's destructor waits for a thread of its own, for ever in a fork that has none.
    """
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        libc = ctypes.CDLL(None)
        libc.on_exit(libc["_exit"], None)
        libc["__cxa_atexit"](libc.fflush, None, None)
