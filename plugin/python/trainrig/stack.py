# SPDX-License-Identifier: Apache-2.0
"""Reads another thread's stack, and says what that thread is doing."""

from __future__ import annotations

import gc
import re
import sys

from .exception import Frame

Stack = tuple[Frame, ...]  # the outermost frame first

C10D = re.compile(r"/torch/distributed/(distributed_c10d|_functional_collectives)\.py$")
RENDEZVOUS = {"init_process_group", "_rendezvous", "create_backend", "_create_tcp_store"}

# The first that matches any file of a stack names it, as activity_names in lib/model/progress.c.
ACTIVITIES = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("debugger", r"/(bdb|pdb|pydevd)\.py$|/(ipykernel|IPython|_pyrepl)/"),
        ("collective", C10D.pattern),
        ("loader", r"/torch/utils/data/dataloader\.py$"),
        ("compiling", r"/torch/(_inductor/compile_fx|_dynamo/convert_frame)\.py$|/cpp_extension"),
        ("compiling", r"/triton/(compiler|runtime/autotuner)"),
        ("saving", r"/torch/(serialization\.py$|distributed/checkpoint/)|/safetensors/"),
    )
]
WAITS_FOR_HELPER = re.compile(
    r"/(subprocess|threading|queue|selectors)\.py$|/(multiprocess(ing)?|concurrent|asyncio)/"
)


def of_thread(ident: int) -> Stack:
    # Before Python 3.12, a collection that starts inside this call can deadlock it.
    pauses_gc = sys.hexversion < 0x030C0000 and gc.isenabled()
    if pauses_gc:
        gc.disable()
    try:
        frame = sys._current_frames().get(ident)
    finally:
        if pauses_gc:
            gc.enable()
    frames = []
    while frame is not None:
        frames.append(Frame(frame.f_code.co_filename, frame.f_lineno or 0, frame.f_code.co_name))
        frame = frame.f_back
    return tuple(reversed(frames))


def activity(stack: Stack) -> str:
    if any(frame.function in RENDEZVOUS and "/torch/" in frame.file for frame in stack):
        return "rendezvous"
    files = {frame.file for frame in stack}
    for name, pattern in ACTIVITIES:
        if any(map(pattern.search, files)):
            return name
    return "helper" if stack and WAITS_FOR_HELPER.search(stack[-1].file) else "other"


def collective(stack: Stack) -> str:
    """The collective that it has called, or the backward pass, where DDP and FSDP make theirs."""
    for frame in stack:
        if C10D.search(frame.file):
            return frame.function
    return "backward" if stack and "/torch/autograd/" in stack[-1].file else ""


def runs_model(stack: Stack) -> bool:
    return any(frame.function == "_call_impl" for frame in stack)
