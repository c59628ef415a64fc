# SPDX-License-Identifier: Apache-2.0
"""What ranks on real GPUs tell the watcher, whose part this plays. Usage: watch.py HOOK"""

import os
import socket
import subprocess
import sys
import tempfile
import time

import torch

START = """
import time, torch, torch.distributed as dist
dist.init_process_group("nccl")
torch.cuda.set_device(dist.get_rank())
ones = torch.ones(1, device="cuda")
dist.all_reduce(ones)
ones.item()
print(flush=True)
"""
HANG = """
if dist.get_rank() == 1:
    time.sleep(600)
dist.all_reduce(ones)
ones.item()
"""
LONG_KERNEL = """
torch.cuda._sleep(40_000_000_000)
torch.cuda.synchronize()
"""


def ask(link):
    link.send(b"report 0")
    items = link.recv(16384).decode().rstrip("\n").split("\t")[1:]
    return {name: value.strip('"') for name, _, value in (item.partition("=") for item in items)}


def reports(script, world):
    """Two from each rank, three seconds apart. A rank whose GIL is held times out."""
    name = f"trainrig-hardware-{os.getpid()}-{world}"
    env = dict(os.environ, PYTHONPATH=sys.argv[1], PYTHONDONTWRITEBYTECODE="1")
    env.update(TRAINRIG_DIAGNOSE="step", TRAINRIG_DIAGNOSE_LOCAL=name, WORLD_SIZE=str(world))
    env.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="29617")
    socket.setdefaulttimeout(5)
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    # Only a line of a file is taken for the user's, and shown in place of PyTorch's own.
    with listener, tempfile.NamedTemporaryFile("w", suffix=".py") as file:
        print(START + script, file=file, flush=True)
        listener.bind(f"\0{name}")
        listener.listen()
        command = [sys.executable, file.name]
        ranks = [
            subprocess.Popen(command, env=dict(env, RANK=str(rank)), stdout=subprocess.PIPE)
            for rank in range(world)
        ]
        try:
            for rank in ranks:
                rank.stdout.readline()
            links = [listener.accept()[0] for _ in ranks]
            rounds = []
            for _ in range(2):
                time.sleep(3)
                rounds.append(sorted(map(ask, links), key=lambda said: said.get("rank", "0")))
            return rounds
        finally:
            for rank in ranks:
                rank.kill()
                rank.wait()


def check(what, holds):
    print(f"{what}: {'yes' if holds else 'NO'}")
    return holds


(first,), (second,) = reports(LONG_KERNEL, 1)
results = [
    check("a rank answers during a long kernel", first == second and first["line"] == "11"),
    check("it knows NCCL's timeout", first.get("timeout_ms") == "600000"),
]
if torch.cuda.device_count() > 1:
    first, (waiter, sleeper) = reports(HANG, 2)
    is_ahead = int(waiter["collectives"]) == int(sleeper["collectives"]) + 1
    results.append(check("in an NCCL hang, the rank that waits is one collective ahead", is_ahead))
    results.append(check("and nothing passes for progress", first == [waiter, sleeper]))
else:
    print("not tested: an NCCL hang needs two GPUs")
sys.exit(not all(results))
