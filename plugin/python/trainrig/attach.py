# SPDX-License-Identifier: Apache-2.0
"""Attaches a session to PyTorch. Everything that the hook patches is patched here."""

from __future__ import annotations

import atexit
import functools
import operator
import os
import sys
from collections.abc import Callable
from typing import Any

from . import steps, watch
from .session import Session
from .settings import Settings

OLDEST_TORCH = (2, 4)

# Most of these are private. A PyTorch that lacks one is left untouched.
NEEDED = (
    "_C._current_graph_task_id",
    "_C._dynamo.eval_frame.set_eval_frame",
    "autograd._enable_record_function",
    "autograd._get_sequence_nr",
    "autograd._profiler_enabled",
    "autograd.profiler.profile._prepare_trace",
    "compiler.is_dynamo_compiling",
    "optim.Optimizer.profile_hook_step",
    "profiler.profile.prepare_trace",
    "profiler.profile.start_trace",
    "profiler.profile.stop_trace",
)

# The ways in which a script starts a profiler: a class under torch.autograd, and its method.
PROFILER_STARTS = (
    ("profiler.profile", "_prepare_trace"),
    ("profiler.emit_nvtx", "__enter__"),
    ("profiler.emit_itt", "__enter__"),
    ("profiler_legacy.profile", "_start_trace"),
)

Function = Callable[..., Any]


def find(root: object, path: str) -> Any:
    try:
        return operator.attrgetter(path)(root)
    except AttributeError:
        return None


def check_torch(torch: Any) -> None:
    version = str(getattr(torch, "__version__", "of unknown version"))
    numbers = version.split(".")[:2]
    if all(n.isdecimal() for n in numbers) and tuple(map(int, numbers)) < OLDEST_TORCH:
        raise RuntimeError(f"PyTorch {version} is older than {'.'.join(map(str, OLDEST_TORCH))}")
    for path in NEEDED:
        if find(torch, path) is None:
            raise RuntimeError(f"PyTorch {version} has no torch.{path}")


class Compiler:
    """Keeps the hook out of torch.compile's sight without importing it, which takes a second."""

    def __init__(self, torch: Any) -> None:
        self._frames = torch._C._dynamo.eval_frame
        self.is_tracing: Callable[[], bool] = torch.compiler.is_dynamo_compiling

    def skip(self, function: Function) -> None:
        """Its own frame then runs as written. What it calls is still compiled."""
        frames = self._frames
        if hasattr(frames, "skip_code"):
            frames.skip_code(function.__code__)
        else:
            action = frames._FrameAction
            strategy = frames._FrameExecStrategy(action.SKIP, action.DEFAULT)
            frames.set_code_exec_strategy(function.__code__, strategy)

    def shield(self, function: Function) -> Function:
        """Runs `function` uncompiled. Code that is being traced drops the call."""
        set_eval_frame, is_tracing = self._frames.set_eval_frame, self.is_tracing

        def shielded(*args: object) -> None:
            if is_tracing():
                return
            callback = set_eval_frame(None)
            try:
                function(*args)
            finally:
                set_eval_frame(callback)

        self.skip(shielded)
        return shielded


class Unsent(list[Any]):
    """Pickles as an empty list.

    cloudpickle sends an optimizer class of __main__ by value, with all that its step() refers to.
    """

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ()


def count_updates(torch: Any, session: Session, compiler: Compiler) -> None:
    """Wraps what PyTorch wraps each optimizer class's step() in.

    A post hook would run inside PyTorch's own Optimizer.step span, and a profiler that is stopped
    under an open span can crash.
    """
    optimizer = torch.optim.Optimizer
    stock, is_tracing = optimizer.profile_hook_step, compiler.is_tracing
    built = compiler.shield(session.optimizer_built)
    hook = Unsent([session, compiler.shield(session.start), compiler.shield(session.updated)])

    @functools.wraps(stock)
    def profile_hook_step(function: Function) -> Function:
        inner = stock(function)

        def step(*args: Any, **kwargs: Any) -> Any:
            if is_tracing() or not hook:
                return inner(*args, **kwargs)
            session, start, updated = hook
            if not session.started:
                start()
            session.depth += 1
            try:
                result = inner(*args, **kwargs)
            finally:
                session.depth -= 1
            if not session.depth:
                updated(args[0])
            return result

        compiler.skip(step)
        built()
        # Code that unwraps step() once expects to reach the optimizer's own function.
        return functools.wraps(function)(step)

    vars(profile_hook_step)["counts_for_trainrig"] = True
    optimizer.profile_hook_step = staticmethod(profile_hook_step)


def yield_to_scripts_profiler(owner: type, method: str, notify: Function) -> None:
    stock = getattr(owner, method)

    @functools.wraps(stock)
    def start(self: object, *args: Any, **kwargs: Any) -> Any:
        if getattr(self, "enabled", True):
            notify()
        return stock(self, *args, **kwargs)

    setattr(owner, method, start)


def arm() -> None:
    """Call it after `import torch`. Raises, with nothing patched, if it can't work here."""
    torch: Any = sys.modules["torch"]
    check_torch(torch)
    # PYTHONPATH may hold two copies of the hook, such as the host's and a container's.
    if hasattr(torch.optim.Optimizer.profile_hook_step, "counts_for_trainrig"):
        return
    settings = Settings(os.environ)
    link = watch.connect()
    if not settings.is_asked and not link:
        return
    compiler = Compiler(torch)
    session = Session(torch, settings, compiler.shield)

    notify = compiler.shield(session.other_profiler_starts)
    for path, method in PROFILER_STARTS:
        if find(torch.autograd, f"{path}.{method}"):
            yield_to_scripts_profiler(find(torch.autograd, path), method, notify)
    count_updates(torch, session, compiler)
    steps.end_step_by_hand = compiler.shield(session.end_step_by_hand)
    os.register_at_fork(after_in_child=session.forked)
    atexit.register(session.at_exit)
    if link:
        watch.Reporter(torch, link, session).start()
