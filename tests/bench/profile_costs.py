# SPDX-License-Identifier: Apache-2.0
"""The measurements of profile.bench. Each compares runs that take turns, and reports a median."""

import gc
import glob
import os
import statistics
import subprocess
import sys
import time

# In a small process of its own, since a child's peak starts at its parent's.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def report(what, value, unit, limit, target=None):
    verdict = "met" if value <= limit else "missed"
    print(what, f"{value:.2f} {unit}", target or f"at most {limit} {unit}", verdict, sep="\t")


def median_gap(slow, fast, turns):
    def timed(function):
        began = time.perf_counter()
        function()
        return time.perf_counter() - began

    return statistics.median(timed(slow) - timed(fast) for _ in range(turns))


def start():
    hook = os.environ["HOOK"]
    armed = {"TRAINRIG_PROFILE": "wait=5", "TRAINRIG_PROFILE_HOOK": hook, "PYTHONPATH": hook}

    def python(env):
        return lambda: subprocess.run([sys.executable, "-c", ""], env=env, check=True)

    gap = median_gap(python({**armed, "PYTHONDONTWRITEBYTECODE": "1"}), python({}), 300)
    report("the hook with no bytecode, added to a Python start", gap * 1e3, "ms", 5)
    gap = median_gap(python(armed), python({}), 300)
    report("profiler hook, added to a Python start without torch", gap * 1e3, "ms", 1)
    armed["TRAINRIG_DIAGNOSE"] = armed.pop("TRAINRIG_PROFILE")
    gap = median_gap(python(armed), python({}), 300)
    report("--train-diagnose, added to a Python start", gap * 1e3, "ms", 1)


def summary():
    import torch
    import trainrig.summary
    import trainrig.window

    model = torch.nn.Sequential(*(torch.nn.Linear(8, 8) for _ in range(50)))

    def costs(steps):
        with torch.profiler.profile() as profiler:
            for _ in range(steps):
                model(torch.randn(8, 8)).sum().backward()
        began = time.perf_counter()
        profiler.export_chrome_trace("trace.json")
        trainrig.window.compress("trace.json", f"{steps}.json.gz")
        writing = time.perf_counter() - began
        summing = median_gap(lambda: trainrig.summary.summarise("trace.json"), lambda: None, 3)
        command = ["trainrig", "trace", f"{steps}.json.gz"]
        whole = median_gap(lambda: subprocess.run(command, capture_output=True), lambda: None, 3)
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *command]).split()[-1])
        return summing / writing, whole, peak

    small, large = costs(15), costs(150)
    report("a summary, against writing its trace", max(small[0], large[0]), "x", 1)
    report("trainrig trace on ten times the trace: time", large[1] / small[1], "x", 10)
    report("trainrig trace on ten times the trace: memory", large[2] / small[2], "x", 10)


def idle():
    import torch

    def make(wrap):
        class Empty(torch.optim.Optimizer):
            def step(self):
                pass

        Empty.profile_hook_step = staticmethod(wrap)
        return Empty([weight], {})

    def steps(optimizer):
        def run():
            for _ in range(100):
                weight.view(1)  # a new autograd node, without which a call is not a step
                optimizer.step()

        return run

    weight = torch.zeros(1, requires_grad=True)
    hooked = torch.optim.Optimizer.profile_hook_step
    gap = median_gap(steps(make(hooked)), steps(make(hooked.__wrapped__)), 500)
    report("the hook, added to a watched step or one outside a window", gap / 100 * 1e6, "us", 5)


def memory():
    import torch

    model = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(8)))
    optimizer = torch.optim.AdamW(model.parameters())

    def resident_after(windows):
        for _ in range(5 * windows):
            model(torch.randn(8, 32)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        gc.collect()
        with open("/proc/self/statm") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    settled = resident_after(20)
    growth = resident_after(100) - settled
    assert len(glob.glob("trainrig-traces/*/step*/*.gz")) == 120
    what = "profiler, resident memory gained over 100 windows"
    report(what, growth / 2**20, "MiB", 1, "none (under 1 MiB)")


globals()[sys.argv[1]]()
