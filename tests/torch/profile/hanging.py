# SPDX-License-Identifier: Apache-2.0
"""DDP over gloo, which pauses in each of the ways that the arguments name, one after another.

Marked lines are the ones to blame. A hang lasts until the test opens the FIFO called `release`.
Those that cite a report follow what it describes.
"""

import ctypes
import datetime
import itertools
import os
import signal
import subprocess
import sys
import threading
import time

import torch
import torch.distributed as dist
import toy

PAUSE = float(os.environ.get("PAUSE", "0"))


def until_pause_ends():
    end = time.monotonic() + PAUSE
    while time.monotonic() < end:
        yield


def blocked():
    if rank == 2:
        open("release").close()  # blocked


def spinning():
    if rank == 1:
        released = []
        threading.Thread(target=lambda: released.append(open("release").close())).start()
        any(released for _ in itertools.count())  # spinning


def gil():
    if rank == 3:
        ctypes.PyDLL(None).open(b"release", os.O_RDONLY)  # gil


def stopped():
    if rank == 0:
        subprocess.Popen(["sh", "-c", f"cat release; kill -CONT {os.getpid()}"])
        os.kill(os.getpid(), signal.SIGSTOP)  # stopped


class Stuck(torch.utils.data.Dataset):
    def __len__(self):
        return 1

    def __getitem__(self, index):
        open("release").close()
        return index


def loader():
    """pytorch/pytorch#87995: rank 0 waits for a worker, and the others in all_reduce."""
    if rank == 0:
        list(torch.utils.data.DataLoader(Stuck(), num_workers=1))  # loader


def barrier():
    """Lightning-AI/pytorch-lightning#19045: a checkpoint's barrier that not every rank reaches."""
    if rank == 0:
        dist.barrier(side)  # barrier
    dist.all_reduce(torch.ones(1), group=group)  # all_reduce


def uneven():
    """Lightning-AI/pytorch-lightning#20404: one rank runs out of batches."""
    if rank == 3:
        dist.barrier(side)  # uneven


def dies():
    if rank == 3:
        raise KeyError("label")  # dies
    time.sleep(600)  # outlives


def network():
    """Each waits for the next, at one line, as all would for a link that is down."""
    dist.recv(torch.ones(1), (rank + 1) % dist.get_world_size())  # network


def checkpoint():
    if rank == 0:
        with open("checkpoint", "wb", buffering=0) as file:
            for _ in until_pause_ends():
                file.write(bytes(1 << 20))
                time.sleep(0.05)


def evaluation():
    if rank == 1:
        with torch.no_grad():
            for _ in until_pause_ends():
                model.module(torch.randn(4, 8))  # evaluation


def evaluation_on_all():
    with torch.no_grad():
        for _ in until_pause_ends():
            model.module(torch.randn(4, 8))
            time.sleep(0.001)


def compiler():
    """The others poll for its result, as scripts do that wait for rank 0."""
    if rank == 0:
        subprocess.run(["timeout", str(PAUSE), "sh", "-c", "while :; do :; done"])
        open("built", "w").close()
    while not os.path.exists("built"):
        time.sleep(0.1)


class SlowToFree:
    def __del__(self, sleep=time.sleep, pause=PAUSE):
        sleep(pause)


def slow_exit():
    sys.modules["slow"] = SlowToFree()


def endless():
    torch.save(torch.ones(4 << 20), f"weights.{rank}")
    if rank == 0:
        open("training", "w").close()
    done = torch.zeros(1)
    while not done:
        time.sleep(0.1 if rank == 2 else 0.01)
        train(1)
        done = torch.tensor([float(os.path.exists("enough"))])
        dist.all_reduce(done)


def train(steps):
    for _ in range(steps):
        model(torch.randn(4, 8)).sum().backward()  # backward
        optimizer.step()


torch.set_num_threads(1)
toy.wait_for_all_to_start()
dist.init_process_group("gloo")
rank = dist.get_rank()
timeout = datetime.timedelta(seconds=float(os.environ.get("TIMEOUT", "600")))
group, side = dist.new_group(timeout=timeout), dist.new_group(timeout=timeout)
model = torch.nn.parallel.DistributedDataParallel(toy.make_model(), process_group=group)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for name in sys.argv[1:]:
    train(5)
    globals()[name]()
train(5)
dist.barrier()
dist.destroy_process_group()
print("finished")
