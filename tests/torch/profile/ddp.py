# SPDX-License-Identifier: Apache-2.0
"""DDP over gloo, with a data-loader worker and a sharded optimizer. Writes losses.RANK."""

import contextlib

import torch
import torch.distributed as dist
import toy
from torch.distributed.optim import ZeroRedundancyOptimizer

torch.set_num_threads(1)
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(toy.make_model())
optimizer = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.01)
torch.manual_seed(dist.get_rank())
with open(f"losses.{dist.get_rank()}", "w") as losses, contextlib.redirect_stdout(losses):
    for i in torch.utils.data.DataLoader(range(toy.ITERATIONS), num_workers=1):
        toy.mark(int(i))
        toy.backward(model)
        optimizer.step()
        optimizer.zero_grad()
dist.barrier()
dist.destroy_process_group()
