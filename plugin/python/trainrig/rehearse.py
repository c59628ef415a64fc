# SPDX-License-Identifier: Apache-2.0
"""The hook in each Python of a rehearsal: why it died, and what it asked of this machine."""

from __future__ import annotations

import _thread
import os
import sys
import time

from . import rehearse_events as events
from . import rehearse_torch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, NoReturn

PARENT = "TRAINRIG_REHEARSAL_PYTHON"
ERRORS_KEPT = 1 << 16

# The variables that bear on how trainrig's own rules read a launcher's command line.
LAUNCH_VARIABLES = ("PATH", "PET_", "ACCELERATE_", "HF_", "NPROC_PER_NODE", "NNODES", "FORCE_TORCH")

# Through these, a program asks about the machine as if it had asked itself.
GO_BETWEENS = (
    *("/os.py", "<frozen os>", "genericpath", "posixpath", "_collections_abc", "/pathlib"),
    *("/glob.py", "/shutil.py", "/socket.py", "/subprocess.py", "/context.py", "/platform.py"),
    "/psutil/",
)

# These functions of os answer otherwise on a node.
QUESTIONS = ("cpu_count", "process_cpu_count", "sched_getaffinity", "statvfs", "sysconf", "uname")

# These answer as they would on a node, or they record a guess themselves.
FAITHFUL_PROGRAMS = ("git", "hostname", "nvidia-smi", "python", "scontrol", "srun", "torchrun")

# Slurm's plugins and a site's prolog set variables with these words in their names.
NODE_VARIABLES = ("SLURM", "TMPDIR", "SCRATCH", "JOB")

main_thread = _thread.get_ident()
last_errors = ""


def class_names(error: BaseException) -> str:
    return " ".join(kind.__name__ for kind in type(error).__mro__)


def record_exception(error: BaseException) -> None:
    import opcode

    innermost, trace = None, error.__traceback__
    # A traceback starts where the error was caught, which under Hydra is in no file of the job's.
    lines = events.stack(trace.tb_frame.f_back) if trace else []
    while trace:
        lines.append((trace.tb_frame.f_code.co_filename, trace.tb_lineno))
        innermost, trace = trace, trace.tb_next
    if rehearse_torch.is_first_gpu_use(error):
        events.end("reached", "its first use of a GPU", lines)
    # A launcher only passes on the death of its child, which has spoken for itself.
    if type(error).__name__ in ("CalledProcessError", "ChildFailedError", "KeyboardInterrupt"):
        return
    causes: list[BaseException] = []
    cause = error.__cause__ or error.__context__
    while cause is not None and len(causes) < 20:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    text, path = f"{type(error).__name__}: {error}".rstrip(": "), None
    types = class_names(error)
    is_command = bool(lines) and lines[-1][0].endswith("/subprocess.py")
    if isinstance(error, OSError) and isinstance(error.filename, (str, os.PathLike)):
        path = None if is_command else os.path.realpath(error.filename)
    # For python -m, runpy has an error class of its own.
    if type(error).__module__ == "runpy" and "No module named" in text:
        text, types = f"python -m: {error}", "ModuleNotFoundError"
    if "ModuleNotFoundError" in types:
        for entry in sys.path:
            if not str(entry).endswith(".zip") and not os.access(entry or ".", os.F_OK):
                doubt_path(entry)
    if isinstance(error, SyntaxError) and error.filename:
        lines.append((error.filename, error.lineno or 0))
        text = f"{type(error).__name__}: {error.msg}"
    if lines and events.is_library(lines[-1][0]):
        rehearse_torch.doubt_libraries()
    operation = innermost.tb_frame.f_code.co_code[innermost.tb_lasti] if innermost else 0
    events.die(
        "exception",
        text,
        path=path,
        types=types,
        causes=" ".join(map(class_names, causes)),
        is_raised=opcode.opname[operation] in ("RAISE_VARARGS", "RERAISE"),
        in_system=sys.prefix == "/usr" and "APPTAINER_NAME" not in os.environ,
        **events.place(lines),
    )


def keep_errors(tyro: ModuleType) -> None:
    """tyro prints its complaint in a box, and keeps it nowhere else."""
    real_write = sys.stderr.write

    def write(text: str) -> int:
        global last_errors
        last_errors = (last_errors + text)[-ERRORS_KEPT:]
        return real_write(text)

    sys.stderr.write = write  # type: ignore[method-assign]


def read_box(text: str) -> str:
    """The title and the first line of the last box in TEXT."""
    import re

    box = re.sub(r"\x1b\[[0-9;]*m", "", text).rpartition("╭")
    lines = [line.strip("─│╮ ") for line in box[2].splitlines()]
    if not box[1] or len(lines) < 2:
        return "tyro refused the arguments"
    return lines[1] if lines[1].startswith(lines[0]) else f"{lines[0]}: {lines[1]}"


def watch_exit() -> None:
    """argparse, tyro, Hydra and click print an error themselves, and then call sys.exit()."""
    real_exit = sys.exit

    def exit(code: Any = None) -> NoReturn:
        caller, error = sys._getframe(1), sys.exc_info()[1]
        frame: Any = caller
        while frame and not (frame.f_code.co_name == "error" and "message" in frame.f_locals):
            frame = frame.f_back
        program = os.path.basename((sys.argv or ["python"])[0].replace("/__main__.py", ""))
        if code in (None, 0):
            pass
        elif frame and "argparse" in frame.f_code.co_filename:
            events.die("usage", f"{program}: {frame.f_locals['message']}")
        elif "/tyro/" in caller.f_code.co_filename:
            events.die("usage", f"{program}: {read_box(last_errors)}")
        elif isinstance(error, Exception):
            record_exception(error)
        real_exit(code)

    sys.exit = exit


def is_asked_by_job() -> bool:
    """Libraries ask about the machine all the time, and cope with any answer."""
    frame: Any = sys._getframe(1)
    while frame:
        file = frame.f_code.co_filename
        if not events.is_library(file):
            return True
        if not file.startswith(events.KIT) and not any(part in file for part in GO_BETWEENS):
            return False
        frame = frame.f_back
    return False


class Watched:
    """Unlike a function, this doesn't become a method of a class that keeps it."""

    def __init__(self, module: ModuleType, name: str) -> None:
        self.real, self.__name__ = getattr(module, name), name
        self.title = f"{module.__name__}.{name}()"
        setattr(module, name, self)
        for functions in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if self.real in functions:
                functions.add(self)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if is_asked_by_job():
            events.guess("machine", f"the program asks this machine's {self.title}")
        return self.real(*args, **keywords)


class WatchedStat(Watched):
    """All the tests for a file in os.path and pathlib end here."""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        try:
            return self.real(*args, **keywords)
        except OSError as error:
            if is_asked_by_job():
                doubt_path(error.filename)
            raise


def watch_machine() -> None:
    for name in QUESTIONS:
        if hasattr(os, name):
            Watched(os, name)
    WatchedStat(os, "stat")
    real_get = os._Environ.__getitem__

    def get(variables: Any, name: Any) -> Any:
        try:
            return real_get(variables, name)
        except KeyError:
            text = os.fsdecode(name)
            is_nodes = any(word in text for word in NODE_VARIABLES) and "ARRAY" not in text
            if is_nodes and is_asked_by_job():
                events.guess("files", f"${text} is unset here")
            raise

    os._Environ.__getitem__ = get  # type: ignore[method-assign]


def doubt_path(path: object) -> None:
    """The judge drops the doubt if PATH is shared. A link can lead out of a shared directory."""
    if not isinstance(path, (str, os.PathLike)):
        return
    try:
        real, directory = os.fsdecode(os.path.realpath(path)), os.getcwd()
    except (OSError, ValueError):
        return
    if not f"{real}/".startswith(directory + "/"):
        events.guess("files", f"a node may have other files at {real}", real)


def doubt_command(command: object) -> None:
    words = command if isinstance(command, (list, tuple)) else [command]
    words = [os.fsdecode(word) for word in words]
    first = words[-1] if words[:2] == ["/bin/sh", "-c"] else words[0]
    program = os.path.basename(first.split(" ")[0])
    if program in ("ninja", "make", "cmake"):
        events.guess("machine", "the program builds code for this machine")
    elif not program.startswith(FAITHFUL_PROGRAMS) and is_asked_by_job():
        events.guess("files", f"the program runs {program}, which may differ on a node")


def want_network(host: object) -> None:
    if _thread.get_ident() == main_thread:
        events.stop(f"the program wants the network, for {host}")
    events.guess("files", f"a thread wanted the network, for {host}")
    raise OSError(101, "a rehearsal has no network")


def is_local(host: object) -> bool:
    name = host.decode(errors="replace") if isinstance(host, bytes) else str(host or "")
    if name in ("", "localhost", "0.0.0.0", "::", "::1") or name.startswith("127."):
        return True
    with open("/etc/hosts", encoding="utf-8", errors="replace") as hosts:
        return name in hosts.read().split() or name == events.job["first_node"].strip('"')


def audit(event: str, args: tuple[Any, ...]) -> None:
    if event == "sys.excepthook":
        record_exception(args[2])
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        if not is_local(args[0]):
            want_network(args[0])
    elif event == "socket.connect" and isinstance(args[1], tuple):
        if not is_local(args[1][0]):
            want_network(args[1][0])
        # accelerate's launcher only makes sure that the master's port is free.
        if sys._getframe(1).f_code.co_name != "is_port_in_use":
            events.guess("peers", f"the program connects to port {args[1][1]}")
    elif event == "socket.gethostname":
        if events.job["has_real_names"] == "no" and is_asked_by_job():
            events.guess("peers", "the node's name is made up")
    elif event in ("open", "os.listdir", "os.scandir", "os.chdir", "glob.glob"):
        if isinstance(args[0], str) and args[0].startswith(("/proc/", "/sys/")):
            if is_asked_by_job():
                events.guess("machine", f"the program reads {args[0]}")
        elif event != "open" and is_asked_by_job():
            doubt_path(args[0])
    elif event == "ctypes.dlopen" and "nvidia-ml" in str(args[0]):
        events.guess("machine", "there is no NVML to ask")
    elif event in ("subprocess.Popen", "os.system"):
        doubt_command(args[event != "os.system"])


def stop_at(function: str) -> Callable[[ModuleType], None]:
    def patch(module: ModuleType) -> None:
        text = f"{module.__name__.replace('._src', '')}.{function}() can't be rehearsed"
        setattr(module, function, lambda *args, **keywords: events.stop(text))

    return patch


class Patcher:
    """Changes each of these modules just after its import."""

    def __init__(self) -> None:
        self.patches: dict[str, Callable[[ModuleType], object]] = {
            "torch": rehearse_torch.patch_torch,
            "torch.distributed.launcher.api": rehearse_torch.patch_launcher,
            "jax._src.distributed": stop_at("initialize"),
            "ray": stop_at("init"),
            "tyro": keep_errors,
            "resource": lambda module: Watched(module, "getrlimit"),
            "mpi4py": lambda module: events.guess("peers", "MPI has one rank here"),
        }

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in self.patches:
            return None
        others = [finder for finder in sys.meta_path if finder is not self]
        specs = (other.find_spec(name, path) for other in others if hasattr(other, "find_spec"))
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if not hasattr(loader, "exec_module"):
            return spec
        execute = loader.exec_module

        def execute_and_patch(module: ModuleType) -> None:
            execute(module)
            # The patches rest on private names, which a new release may lack.
            try:
                if module.__name__ == name:
                    self.patches[name](module)
            except Exception as error:
                events.stop(f"this release of {name} can't be rehearsed: {error!r}")

        loader.exec_module = execute_and_patch
        return spec


def quote(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"


def is_rewritten(path: str) -> bool:
    """trainrig's rules read the real file, which lacks what the script has written."""
    return os.path.isfile(path) and os.stat(path).st_mtime >= os.stat(events.KIT).st_mtime


def record_launch(words: list[str]) -> None:
    if "-c" in words[:3] or any(is_rewritten(word.rpartition("=")[2]) for word in words[2:]):
        return
    if len(words) > 1 and os.path.basename(os.path.dirname(words[1])) == "bin":
        words = words[1:]
    command = []
    for before, word in zip(["", *words], words):
        # A node's rank is 0 here, and would be another number on each of the others.
        flag, equals, value = word.rpartition("=")
        is_rank = (flag or before).replace("-", "_") in ("__node_rank", "__machine_rank")
        if is_rank and value == "0" and events.in_step:
            command.append(flag + equals + "$SLURM_NODEID")
        else:
            command.append(quote(word))
    if events.in_step:
        nodes, tasks = (os.environ.get(f"SLURM_STEP_NUM_{name}", "") for name in ("NODES", "TASKS"))
        command.insert(0, f"srun --nodes={quote(nodes)} --ntasks={quote(tasks)}")
    names = [name for name in os.environ if name.startswith(LAUNCH_VARIABLES)]
    exports = " ".join(quote(f"{name}={os.environ[name]}") for name in names)
    text = f"cd {quote(os.getcwd())}; export {exports}; {' '.join(command)}"
    events.record("launch", text=text)


def check_arguments(words: list[str]) -> None:
    """Python runs no hook when it can't open its script."""
    rest = words[1:]
    while rest and rest[0] in ("-u", "-B", "-O", "-OO", "-E", "-I", "-s"):
        rest.pop(0)
    for word in rest[1:]:
        if not word.endswith(".py") and "/bin/" not in word:
            doubt_path(word.rpartition("=")[2])
    if rest and not rest[0].startswith("-") and not os.path.exists(rest[0]):
        path = os.path.realpath(rest[0])
        events.die("program", f"python can't open {path}: there is no such file", path=path)


def start() -> None:
    with open("/proc/self/cmdline", "rb") as file:
        words = [os.fsdecode(word) for word in file.read().split(b"\0")[:-1]]
    if PARENT not in os.environ:
        record_launch(words)
    # DeepSpeed and Lightning start a process for each GPU themselves, and only the first one runs.
    elif os.environ.get("LOCAL_RANK", "0") not in ("0", "-1", os.environ[PARENT]):
        time.sleep(10**6)
    os.environ[PARENT] = os.environ.get("LOCAL_RANK", "0")
    check_arguments(words)
    watch_machine()
    watch_exit()
    sys.meta_path.insert(0, Patcher())
    sys.addaudithook(audit)
