# SPDX-License-Identifier: Apache-2.0
"""Imports PyTorch once, which takes seconds, and then runs each requested loop in a fork.

Reads JSON lines {loop, env, cwd, prelude} and answers each with the exit status. The child loads
the hook from its PYTHONPATH and leaves through the interpreter's real shutdown, where an open
profiler would crash. Its output goes to the files "stdout" and "stderr" in its directory.
"""

import gc
import importlib
import json
import os
import signal
import sys

import loops
import torch._dynamo  # noqa: F401 (the first optimizer would import it)


def run(request):
    signal.alarm(120)  # a hang fails its own test
    os.chdir(request["cwd"])
    for fd, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), fd)
    os.environ.update(request["env"])
    sys.argv = [loops.__file__, request["loop"]]
    exec(request["prelude"])
    sys.path.insert(0, os.environ["PYTHONPATH"])
    sys.modules.pop("sitecustomize", None)
    importlib.import_module("sitecustomize")
    loops.main(request["loop"])
    sys.exit(0)


if __name__ == "__main__":
    gc.freeze()  # or each child's exit walks, and so copies, all of PyTorch's objects
    for line in sys.stdin:
        if os.fork() == 0:
            run(json.loads(line))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
