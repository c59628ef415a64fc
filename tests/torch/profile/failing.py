# SPDX-License-Identifier: Apache-2.0
"""DDP over gloo, in which rank 2 fails as the argument says. Marked lines are the ones to blame."""

import contextlib
import datetime
import os
import signal
import subprocess
import sys
import time

import torch
import torch.distributed as dist
import toy

# What PyTorch's CUDA allocator raises, with the figures of a fragmented GPU.
NO_MEMORY = (
    "CUDA out of memory. Tried to allocate 2.00 GiB. GPU 1 has a total capacity of 79.10 GiB of "
    "which 512.00 MiB is free. Including non-PyTorch memory, this process has 78.59 GiB memory in "
    "use. Of the allocated memory 66.00 GiB is allocated by PyTorch, and 11.50 GiB is reserved by "
    "PyTorch but unallocated. If reserved but unallocated memory is large try setting ..."
)


def die_of_host_memory():
    with open(os.environ["KERNEL_LOG"], "a") as log:
        print(
            f"3,900,1,-;Out of memory: Killed process {os.getpid()} (python) total-vm:9kB, "
            f"anon-rss:9kB, file-rss:0kB, shmem-rss:0kB, UID:{os.getuid()} pgtables:9kB",
            file=log,
        )
    os.kill(os.getpid(), signal.SIGKILL)


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, index):
        if how == "worker_killed":
            die_of_host_memory()
        return {}["label"]  # loader


def fail():
    if how in ("raises", "own_hook"):
        torch.nn.Linear(3, 3)(torch.ones(4))  # raises
    elif how in ("loader", "worker_killed"):
        list(torch.utils.data.DataLoader(Samples(), num_workers=1))
    elif how == "killed":
        die_of_host_memory()
    elif how == "crashes":
        os.kill(os.getpid(), signal.SIGSEGV)
    elif how == "exits":
        sys.exit(3)
    elif how in ("hangs", "second_wait"):
        time.sleep(600)
    elif how == "gpu_memory":
        raise torch.cuda.OutOfMemoryError(NO_MEMORY)


how = sys.argv[1]
if how == "own_hook":
    sys.excepthook = lambda *_: print("the script's own hook")
torch.set_num_threads(1)
dist.init_process_group("gloo")
seconds = {"hangs": 8, "second_wait": 4}.get(how, 100)
group = dist.new_group(timeout=datetime.timedelta(seconds=seconds))
model = torch.nn.parallel.DistributedDataParallel(toy.make_model(), process_group=group)
if dist.get_rank() == 0:
    # Neither of these is a failure.
    subprocess.run([sys.executable, "-c", "import absent"], stderr=subprocess.DEVNULL, check=False)
    with contextlib.suppress(torch.cuda.OutOfMemoryError):
        raise torch.cuda.OutOfMemoryError(NO_MEMORY)
for step in range(3):
    if step == 2 and dist.get_rank() == 2:
        fail()
    if step == 2 and how == "second_wait":
        works = [dist.all_reduce(torch.ones(1), group=group, async_op=True) for _ in range(2)]
        works[1].wait()
    toy.backward(model)
dist.barrier()
dist.destroy_process_group()
