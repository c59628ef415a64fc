# SPDX-License-Identifier: Apache-2.0
"""The hook's CUDA side: a trace with kernels, and real out-of-memory errors. Usage: hook.py HOOK"""

import glob
import json
import os
import pickle
import subprocess
import sys

TRAIN = """
import torch
model = torch.nn.Linear(8192, 8192).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(8192, 8192, device="cuda")
for _ in range(8):
    model(batch).sum().backward()
    optimizer.step()
    torch.cuda.synchronize()
"""

# Each freed block shares its segment with one that lives on, so PyTorch can't give it back.
FRAGMENT = """
import torch
def take(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")
part = torch.cuda.mem_get_info()[0] // 10 >> 21 << 21
segments = [take(part) for _ in range(9)]
del segments
halves = [take(part // 2) for _ in range(18)]
del halves[::2]
take(2 * part)
"""


def run(script, **env):
    env = dict(os.environ, PYTHONPATH=sys.argv[1], PYTHONDONTWRITEBYTECODE="1", **env)
    return subprocess.run([sys.executable, "-c", script], env=env, check=False).returncode


def check(what, holds):
    print(f"{what}: {'yes' if holds else 'NO'}")
    return holds


def trace_has_kernels():
    run(TRAIN, TRAINRIG_PROFILE="wait=2", TRAINRIG_PROFILE_DIR="traces")
    (path,) = glob.glob("traces/*/step3/summaries/*.json")
    with open(path) as file:
        summary = json.load(file)
    return summary["device"] == "gpu" and summary["bottleneck"] == "compute"


def fragmentation_is_recorded():
    run(FRAGMENT, TRAINRIG_DIAGNOSE="step", TRAINRIG_DIAGNOSE_TASK="0@here")
    (path,) = glob.glob("step.failures/*.record")
    with open(path) as file:
        record = dict(item.split("=", 1) for item in file.read().rstrip("\n").split("\t")[1:])
    with open(record["snapshot"].strip('"'), "rb") as file:
        segments = pickle.load(file)["segments"]
    return segments and int(record.get("free", 0)) < int(record["asked"]) <= int(record["unused"])


results = [
    check("a loop of large products is bound by the GPU's compute", trace_has_kernels()),
    check("fragmentation is recorded, with a snapshot", fragmentation_is_recorded()),
    check(
        "expandable segments cure it",
        run(FRAGMENT, PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True") == 0,
    ),
]
sys.exit(not all(results))
